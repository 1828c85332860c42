package listing

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/teppi/teppi/internal/rules/loose"
)

const (
	// MaxYAMLBytes is the largest OpenAPI document in YAML, whose parser needs far more memory.
	MaxYAMLBytes = 8 << 20
	maxYAMLDepth = 200
)

var yamlVersion = regexp.MustCompile(`^["']?(?:openapi|swagger)["']?[ \t]*:`)

func isYAML(text []byte) bool {
	for line := range bytes.Lines(text) {
		if yamlVersion.Match(line) {
			return true
		}
	}
	return false
}

// yamlToJSON keeps every key on its line, so that a rejection can name it.
func yamlToJSON(text []byte) ([]byte, error) {
	if len(text) > MaxYAMLBytes {
		return nil, invalid("it is larger than the limit of %d MiB for YAML: give it as JSON", MaxYAMLBytes>>20)
	}
	var root yaml.Node
	if err := yaml.Unmarshal(text, &root); err != nil {
		return nil, invalid("it is not valid YAML: %s", strings.TrimPrefix(err.Error(), "yaml: "))
	}
	w := jsonWriter{line: 1}
	w.node(&root, 0)
	if w.overrun {
		return nil, invalid("its aliases expand past the limit of %d MiB or %d levels", maxOpenAPIBytes>>20, maxYAMLDepth)
	}
	return w.Bytes(), nil
}

type jsonWriter struct {
	bytes.Buffer
	line    int
	nodes   int
	overrun bool
}

// within counts a node, since a merge of empty mappings writes nothing.
func (w *jsonWriter) within(depth int) bool {
	w.nodes++
	w.overrun = w.overrun || depth > maxYAMLDepth || w.Len()+4*w.nodes > maxOpenAPIBytes
	return !w.overrun
}

func (w *jsonWriter) node(n *yaml.Node, depth int) {
	if !w.within(depth) {
		return
	}
	switch n.Kind {
	case yaml.DocumentNode:
		w.node(n.Content[0], depth)
	case yaml.AliasNode:
		w.node(n.Alias, depth+1)
	case yaml.SequenceNode:
		w.WriteByte('[')
		for i, item := range n.Content {
			if i > 0 {
				w.WriteByte(',')
			}
			w.node(item, depth+1)
		}
		w.WriteByte(']')
	case yaml.MappingNode:
		w.WriteByte('{')
		w.members(n, map[string]bool{}, depth)
		w.WriteByte('}')
	default:
		w.Write(scalar(n))
	}
}

// members writes a mapping's own keys, and then those merged into it.
func (w *jsonWriter) members(n *yaml.Node, written map[string]bool, depth int) {
	if !w.within(depth) {
		return
	}
	var merged []*yaml.Node
	switch n.Kind {
	case yaml.AliasNode:
		merged = append(merged, n.Alias)
	case yaml.SequenceNode:
		merged = n.Content
	}
	for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content) && w.within(depth); i += 2 {
		key, value := n.Content[i], n.Content[i+1]
		if key.ShortTag() == "!!merge" {
			merged = append(merged, value)
			continue
		}
		if written[key.Value] {
			continue
		}
		if len(written) > 0 {
			w.WriteByte(',')
		}
		for written[key.Value] = true; w.line < key.Line; w.line++ {
			w.WriteByte('\n')
		}
		w.Write(append(loose.Encode(key.Value), ':'))
		w.node(value, depth+1)
	}
	for _, other := range merged {
		w.members(other, written, depth+1)
	}
}

// scalar keeps a date, or an address such as 0x12ab, as the text it was written as.
func scalar(n *yaml.Node) []byte {
	switch tag := n.ShortTag(); {
	case tag == "!!null":
		return []byte("null")
	case (tag == "!!bool" || tag == "!!int" || tag == "!!float") && json.Valid([]byte(strings.ToLower(n.Value))):
		return []byte(strings.ToLower(n.Value))
	}
	return loose.Encode(n.Value)
}
