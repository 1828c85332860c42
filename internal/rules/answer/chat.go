package answer

import (
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/rules/loose"
)

// maxChatDepth reaches the text of every known format.
const maxChatDepth = 8

var (
	// replyNames hold a model's reply or its call of a tool, in the formats of OpenAI, Anthropic, Google and Ollama.
	replyNames = wordsOf(`content text outputtext refusal response delta toolcalls functioncall arguments partialjson audio images
		inlinedata`)
	reasoningNames = wordsOf(`reasoning reasoningcontent thinking summary`)
	// skippedNames repeat the request, or count its tokens.
	skippedNames = wordsOf(`usage usagemetadata instructions tools input prompt messages metadata logprobs reasoningdetails`)
	toolCalls    = wordsOf(`tooluse functioncall servertooluse customtoolcall imagegenerationcall computercall`)
	cutShort     = wordsOf(`length maxtokens maxoutputtokens contentfilter safety`)
)

// Chat is an answer read as a language model's completion, whole or streamed.
type Chat struct {
	// Found means that the answer is a completion.
	Found bool
	// Replies means that it has text or a tool call, and Reasons that the model spent tokens on reasoning.
	Replies, Reasons bool
	// CutShort means that a limit on tokens or a content filter ended it.
	CutShort bool
}

// Chat reads the output as a completion.
func (o Output) Chat() (c Chat) {
	whole := o.document()
	documents := []loose.Value{whole, whole.Get("data"), whole.Get("result")}
	for _, e := range o.events {
		documents = append(documents, loose.Parse(e.data))
	}
	for _, document := range documents {
		if f := fieldsOf(document); isCompletion(f) {
			c.Found = true
			c.read("", document, 0)
			hidden := f["usage"].Any("completion_tokens_details", "output_tokens_details").Get("reasoning_tokens")
			c.Reasons = c.Reasons || hidden.IsNumber() && hidden.String() != "0"
		}
		if c.Replies {
			break
		}
	}
	return c
}

func isCompletion(f fields) bool {
	first := func(name string) fields {
		for item := range f[name].Items() {
			return fieldsOf(item)
		}
		return nil
	}
	object := f["object"].Text()
	kind := f["type"].Text()
	choice := first("choices")
	_, finishes := choice["finishreason"]
	return strings.HasPrefix(object, "chat.completion") || object == "text_completion" || object == "response" && f["output"].IsList() ||
		choice["message"].IsObject() || choice["delta"].IsObject() || finishes ||
		f["choices"].IsList() && strings.HasPrefix(f["id"].Text(), "chatcmpl") || len(choice) == 1 && choice["text"].IsText() ||
		kind == "message" && f.word("role") == "assistant" || kind == "message_start" || kind == "message_delta" ||
		strings.HasPrefix(kind, "content_block_") || strings.HasPrefix(kind, "response.") ||
		first("candidates")["finishreason"].IsText() || first("candidates")["content"].Get("parts").IsList() ||
		f["model"].IsText() && f["done"].IsBool() && (f["message"].IsObject() || f["response"].IsText())
}

func (c *Chat) read(name string, v loose.Value, depth int) {
	switch {
	case depth > maxChatDepth, skippedNames[name], blank(v):
		return
	case reasoningNames[name]:
		c.Reasons = c.Reasons || v.IsText() || v.IsList()
		return
	case name == "type" && toolCalls[fold(v.Text())], replyNames[name] && v.IsText(),
		slices.Contains([]string{"toolcalls", "functioncall", "audio", "images", "inlinedata"}, name):
		c.Replies = true
	case strings.HasSuffix(name, "reason") && cutShort[fold(v.Text())]:
		c.CutShort = true
	}
	for item := range v.Items() {
		c.read(name, item, depth+1)
	}
	for key, value := range v.Members() {
		c.read(fold(key), value, depth+1)
	}
}
