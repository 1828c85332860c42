package answer

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/rules/loose"
)

// maxStatusBytes is more than any status needs. A larger answer is a result.
const maxStatusBytes = 1 << 20

// State is how far a job says that it has come.
type State int

// The states of a job.
const (
	Unstated State = iota // the answer has no status
	Unknown               // its status is a word that we do not know
	Running
	Done
	Failed
)

var (
	runningWords = wordsOf(`pending queued inqueue enqueued processing running inprogress accepted submitted started starting waiting
		scheduled working generating notstarted`)
	doneWords = wordsOf(`done completed complete succeeded success successful finished ready ok delivered fulfilled processed generated`)
	// failedWords leaves out "error", which is also the status of a poll that failed.
	failedWords = wordsOf(`failed fail failure errored cancelled canceled aborted expired rejected timedout timeout crashed`)

	// Only a job is ever queued, while a product may well be pending or expired.
	jobOnlyWords = wordsOf(`queued inqueue enqueued processing inprogress starting generating failed cancelled canceled aborted crashed`)
	notReady     = regexp.MustCompile(`(?i)\bnot (?:yet )?(?:ready|finished|complete|done)|\bstill (?:running|processing|working)|in progress`)

	statusNames = []string{"status", "state", "jobstatus", "taskstatus", "phase"}
	holderNames = []string{"job", "task", "operation", "data", "result"}
	linkHolders = wordsOf(`links urls`)
	jobIDNames  = wordsOf(`job jobid task taskid operationid runid ticket ticketid predictionid`)
	// progressNames are the fields that describe a job rather than its result.
	progressNames = wordsOf(`state jobstatus taskstatus phase stage step done ready completed progress percent percentcomplete position
		queueposition eta etaseconds estimatedtime estimatedseconds estimatedwait pollinterval pollafter createdat updatedat startedat
		submittedat completedat finishedat expiresat cancelurl duration durationms elapsed elapsedms cost credits creditsused`)

	// The names of addresses, in order of preference. The short ones count only inside "links" or "urls".
	statusAddresses = strings.Fields(`statusurl statusuri statuslink statuspath statusendpoint pollurl pollingurl polluri pollpath
		pollendpoint poll polling checkurl joburl taskurl monitorurl links.status links.poll links.get links.self`)
	resultAddresses = strings.Fields(`resulturl resultsurl downloadurl outputurl responseurl links.result links.download`)
	vagueAddresses  = strings.Fields(`location url href link`)

	// An address with white space, or with a part left to fill in, can't be requested.
	usableAddress = regexp.MustCompile(`^[^\s{}<>]*[/?][^\s{}<>]*$`)
)

// Job is an answer read as the ticket or the status of a job.
type Job struct {
	State State
	// SaysError means that its status is "error", and SaysOK that it is "ok" or "success".
	// Either may be about the request for the status, and not about the job.
	SaysError, SaysOK bool
	// JobWord means that its status is a word that is used only of jobs.
	JobWord bool
	// ShowsProgress means that it has a figure or a message that says that work is under way.
	ShowsProgress bool
	// StatusAt is where it says to poll, and ResultAt where it says that the result will be.
	// VagueAt is an address under a name such as "url", which may be anything. Each may be empty.
	StatusAt, ResultAt, VagueAt string
	// HasID means that it names a job, and HasAnyID that it has that or a field called "id".
	HasID, HasAnyID bool
	// content names its fields that are not about the job itself.
	content  words
	isObject bool
}

// Job reads the output as a job's ticket or status. Of a stream, the last event with a status speaks.
func (o Output) Job() Job {
	if len(o.body) > maxStatusBytes {
		return Job{}
	}
	if o.events == nil {
		return readJob(o.body)
	}
	whole := Job{isObject: true, content: words{}}
	for _, e := range o.contentEvents() {
		j := readJob(e.data)
		content, isObject := whole.content, whole.isObject && j.isObject
		maps.Copy(content, j.content)
		if j.State != Unstated && j.isObject {
			whole = j
		}
		whole.content, whole.isObject = content, isObject
	}
	return whole
}

func readJob(body []byte) Job {
	document := loose.Parse(body)
	j := Job{isObject: document.IsObject(), content: words{}}
	if !j.isObject {
		// A status may be one plain word.
		if word := fold(strings.Trim(string(body[:min(len(body), 32)]), "\" \r\n.")); runningWords[word] || failedWords[word] {
			j.State = stateOf(word)
		}
		return j
	}
	top := fieldsOf(document)
	word := top.statusWord()
	for _, name := range holderNames {
		// "status": "success" at the top may only say that the request for the status worked.
		if inner := fieldsOf(top[name]).statusWord(); inner != "" && (word == "" || name != "result" && (word == "success" || word == "ok")) {
			word = inner
			break
		}
	}
	j.State = stateOf(word)
	j.SaysError = word == "error"
	j.SaysOK = word == "ok" || word == "success"
	j.JobWord = jobOnlyWords[word]
	j.ShowsProgress = top.showsProgress()
	addresses := map[string]string{}
	j.survey(top, "", 0, addresses)
	first := func(names []string) string {
		if i := slices.IndexFunc(names, func(name string) bool { return addresses[name] != "" }); i >= 0 {
			return addresses[names[i]]
		}
		return ""
	}
	j.HasAnyID = j.HasID || !blank(top["id"])
	j.StatusAt = first(statusAddresses)
	j.ResultAt = first(resultAddresses)
	j.VagueAt = first(vagueAddresses)
	return j
}

func (f fields) statusWord() string {
	for _, name := range statusNames {
		if word := f.word(name); word != "" {
			return word
		}
	}
	switch {
	case f.isFalse("done"), f.isFalse("ready"), f.isFalse("completed"), f.isFalse("finished"):
		return "running"
	case f["done"].IsTrue(), f["ready"].IsTrue():
		return "done"
	}
	return ""
}

func (f fields) showsProgress() bool {
	for _, name := range []string{"progress", "percent", "percentcomplete"} {
		if share := f[name]; share.IsNumber() && !slices.Contains([]string{"1", "1.0", "100", "100.0"}, share.String()) {
			return true
		}
	}
	return notReady.MatchString(f["message"].Text()) || notReady.MatchString(f["error"].Text())
}

func stateOf(word string) State {
	switch {
	case word == "":
		return Unstated
	case runningWords[word]:
		return Running
	case doneWords[word]:
		return Done
	case failedWords[word]:
		return Failed
	}
	return Unknown
}

// survey collects addresses at any level, the shallowest first, and sorts the other
// fields into those about the job and its content.
func (j *Job) survey(f fields, prefix string, depth int, addresses map[string]string) {
	var inner []string
	for _, name := range slices.Sorted(maps.Keys(f)) {
		value, key := f[name], prefix+name
		text := strings.TrimPrefix(value.Any("href", "url").Or(value).Text(), "GET ")
		named := slices.Contains(statusAddresses, key) || slices.Contains(resultAddresses, key)
		if usableAddress.MatchString(text) && addresses[key] == "" && (named || slices.Contains(vagueAddresses, key)) {
			addresses[key] = text
		}
		j.HasID = j.HasID || jobIDNames[name] && !blank(value)
		switch {
		case named, blank(value):
		case value.IsObject() && depth < maxWrapDepth+1:
			inner = append(inner, name)
		case prefix == "" && isContent(name):
			j.content[name] = true
		}
	}
	for _, name := range inner {
		within := ""
		if linkHolders[name] {
			within = "links."
		}
		part := Job{content: words{}}
		part.survey(fieldsOf(f[name]), within, depth+1, addresses)
		if framingNames[name] || progressNames[name] || errorNames[name] || within != "" {
			continue
		}
		isHolder := slices.Contains(holderNames, name)
		j.HasID = j.HasID || isHolder && part.HasID
		maps.Copy(j.content, part.content)
		if !isHolder || len(part.content) > 0 {
			j.content[name] = true
		}
	}
}

// Bare reports whether the answer is a JSON object that holds nothing but news of a job.
func (j Job) Bare() bool { return j.isObject && len(j.content) == 0 }

// AddsTo reports whether the answer has content that the job's ticket did not have.
func (j Job) AddsTo(ticket Job) bool {
	for name := range j.content {
		if !ticket.content[name] {
			return true
		}
	}
	return !j.isObject
}

// Delivers reports whether the answer has a promised field that the job's ticket did not have.
func (p Promise) Delivers(j, ticket Job) bool {
	for name := range j.content {
		if p.declared[name] && !ticket.content[name] {
			return true
		}
	}
	return false
}

// Awaits reports whether all that is promised of a result is still absent from this answer.
func (p Promise) Awaits(j Job) (awaits bool) {
	for name := range p.declared {
		if j.content[name] {
			return false
		}
		awaits = awaits || isContent(name)
	}
	return awaits
}

// isContent reports whether a field's name is not one of those that describe a job.
func isContent(name string) bool {
	return !framingNames[name] && !progressNames[name] && !jobIDNames[name] && !errorNames[name] && !linkHolders[name] &&
		!slices.Contains(statusAddresses, name) && !slices.Contains(resultAddresses, name)
}
