package listing

import (
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	delimiters = ",;\t|"
	// maxTitleLines is how far down the header is looked for.
	maxTitleLines = 100
	// maxLineBytes is the longest line of a table or a list.
	maxLineBytes = 64 << 10
)

var (
	columnNames = []string{"url", "method", "name", "class", "description", "tags"}
	lineEnds    = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	// A line that starts an entry, which a title does not.
	entryStart = regexp.MustCompile(`(?i)^[\s"]*(?:(?:get|post|put|patch|delete)[\s",;|]+)?https?://`)
	// Cells beside a URL, as far as they can be told from a comma or a semicolon
	// within one: before its path, a method, an empty cell, or another URL.
	besideURL    = regexp.MustCompile(`(?i)^[^/]*(?://[^/?]*)?[,;|]|[,;|]"?(?:get|post|put|patch|delete)?"?(?:[,;|]|$)|^[^?]*[,;|]"?https?://`)
	spacedQuotes = regexp.MustCompile(`(?m)([^"\n,;\t|])" +([,;\t|]|$)`)
	comment      = regexp.MustCompile("(?:^|\\s)#.*|^```.*")
)

// table reads CSV, or a list of URLs if there is no header.
func (c *collector) table(text string) error {
	text = lineEnds.Replace(text)
	number, urls := 0, 0
	for line := range strings.Lines(text) {
		number++
		if len(line) > maxLineBytes {
			return invalid("line %d is longer than the limit of %d KiB", number, maxLineBytes>>10)
		}
		if strings.Contains(line, "://") && line[0] != '#' {
			urls++
			if urls > MaxEntries {
				return errTooMany
			}
		}
	}
	err := c.rowsOrList(text)
	if len(c.Rejected) > 0 {
		// The bad line may be a capability that was listed before.
		c.Partial = "some lines were rejected"
	}
	return err
}

func (c *collector) rowsOrList(text string) error {
	above, offset := 0, 0
	for line := range strings.Lines(text) {
		if above == maxTitleLines || entryStart.MatchString(line) {
			break
		}
		if jsonStart.MatchString(line) {
			return invalid("JSON starts on line %d: remove the text above it", above+1)
		}
		if delimiter, names := header(line); len(names) > 1 {
			return c.rows(text[offset+len(line):], above+1, delimiter, names)
		} else if len(names) == 1 {
			return c.list(text[offset+len(line):], above+1, true)
		}
		above, offset = above+1, offset+len(line)
	}
	return c.list(text, 0, false)
}

// header returns a line's column names if url is among them.
func header(line string) (rune, []string) {
	for _, delimiter := range delimiters {
		names, _ := newCSV(line, delimiter).Read()
		for i, name := range names {
			names[i] = strings.ToLower(trim(name))
		}
		if slices.Contains(names, "url") && !strings.HasPrefix(names[0], "# ") {
			return delimiter, names
		}
	}
	return 0, nil
}

func newCSV(text string, delimiter rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(spacedQuotes.ReplaceAllString(text, `$1"$2`)))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = delimiter, -1, delimiter != '\t'
	return reader
}

func trim(cell string) string {
	return strings.TrimFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || isInvisible(r) })
}

// rows reads what follows a header on the given line.
func (c *collector) rows(text string, headerLine int, delimiter rune, names []string) error {
	c.Format = "csv"
	for i, name := range names {
		if known := slices.Contains(columnNames, name); known && slices.Index(names, name) != i {
			return invalid("line %d: two columns are named %s", headerLine, name)
		} else if !known && name != "" {
			c.Notes = append(c.Notes, "the column "+Name(name)+" is ignored: only url, method, name, class, description and tags are read")
		}
	}
	for reader := newCSV(text, delimiter); ; {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		for i, cell := range cells {
			cells[i] = trim(cell)
		}
		cell := func(name string) string {
			if i := slices.Index(names, name); i >= 0 && i < len(cells) {
				return cells[i]
			}
			return ""
		}
		isComment := len(cells) > 0 && (strings.HasPrefix(cells[0], "#") || cells[0] == "```") && !entryStart.MatchString(cell("url"))
		if isComment || err == nil && (strings.Join(cells, "") == "" || strings.EqualFold(cell("url"), "url")) {
			continue
		}
		if err := c.count(); err != nil {
			return err
		}
		if fault, ok := errors.AsType[*csv.ParseError](err); ok {
			c.rejectQuotes(headerLine+fault.StartLine, headerLine+fault.Line)
			continue
		}
		line, _ := reader.FieldPos(0)
		switch line += headerLine; {
		case len(cells) > len(names) && strings.Join(cells[len(names):], "") != "":
			c.reject(line, "the row has %d cells and the header %d: put quotes around a cell that holds %q", len(cells), len(names), delimiter)
		case cell("url") == "":
			c.reject(line, "the url is empty")
		default:
			c.written(line, cell("method"), cell("url"), remarks{cell("name"), cell("class"), cell("description"), cell("tags")})
		}
	}
}

func (c *collector) rejectQuotes(first, last int) {
	if last > first {
		c.reject(first, "a quote opens here and is not closed, so nothing was read up to line %d", last)
		return
	}
	c.reject(first, `a quote is out of place: put quotes around the whole cell, and write "" for one inside it`)
}

// list reads lines of an optional method and a URL.
func (c *collector) list(text string, number int, hasHeader bool) error {
	c.Format = "urls"
	if hasHeader {
		c.Format = "csv"
	}
	// Text with a delimiter above the first URL may be a header that was not understood.
	var heading string
	for line := range strings.Lines(text) {
		number++
		line = trim(comment.ReplaceAllString(line, ""))
		if strings.Trim(line, delimiters+`" `) == "" || strings.EqualFold(line, "url") {
			continue
		}
		if err := c.count(); err != nil {
			return err
		}
		i := strings.IndexAny(heading, delimiters)
		if i >= 0 && len(c.Entries) == 0 && strings.Contains(line, "://") && strings.Contains(line, heading[i:i+1]) {
			return invalid("no column is named url in %q: the columns are url, method, name, class, description and tags", Name(heading))
		}
		if !strings.Contains(line, "://") {
			heading = line
		}
		quoted := len(line) > 1 && line[0] == '"' && strings.IndexByte(line[1:], '"') == len(line)-2
		if quoted {
			line = line[1 : len(line)-1]
		}
		switch words := strings.Fields(line); {
		case len(words) == 0:
		case !strings.Contains(line, "://"):
			c.written(number, "", line, remarks{})
		case !quoted && besideURL.MatchString(line), len(words) > 2, len(words) == 2 && strings.Contains(words[0], "://"):
			c.reject(number, "%q is more than a method and a URL: for CSV, add a header such as url,method,name,class", line)
		case len(words) == 2:
			c.written(number, words[0], words[1], remarks{})
		default:
			c.written(number, "", words[0], remarks{})
		}
	}
	return nil
}

// remarks are the cells of a row beside its method and URL.
type remarks struct{ name, class, description, tags string }

// written adds an entry that a person wrote.
func (c *collector) written(number int, method, url string, r remarks) {
	e, err := newEntry(method, url)
	e.Name = Name(r.name)
	e.Class = Class(r.class)
	e.Description = line(r.description, maxDescriptionRunes)
	e.Tags = addTags(nil, r.tags)
	switch {
	case strings.ContainsRune(url+r.name+r.class+r.description+r.tags, unicode.ReplacementChar):
		c.reject(number, "the line is not UTF-8: save the file as CSV UTF-8")
	case err != nil:
		c.reject(number, "%v", err)
	default:
		if kept := c.add(e); e.Name != "" && kept.Name != e.Name || e.Class != "" && kept.Class != e.Class {
			c.reject(number, "%s %s is listed above with another name or class, which is kept", e.Method, e.URL)
		}
	}
}
