package clients

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// TestThePackagesTypesHaveTheServersFields is needed because both packages cast what they parse, so no compiler sees a wrong field.
func TestThePackagesTypesHaveTheServersFields(t *testing.T) {
	documents := []reflect.Type{
		reflect.TypeFor[scorecard.Answer](), reflect.TypeFor[scoring.Component](), reflect.TypeFor[scorecard.FindAnswer](),
		reflect.TypeFor[scorecard.FindItem](), reflect.TypeFor[scorecard.FindOffer](), reflect.TypeFor[scorecard.Finding](),
		reflect.TypeFor[scorecard.InputExample](), reflect.TypeFor[scorecard.Key](), reflect.TypeFor[scorecard.Payee](),
		reflect.TypeFor[scorecard.Question](), reflect.TypeFor[scorecard.Rail](), reflect.TypeFor[scorecard.Recheck](),
	}
	// Each pattern captures what a type extends, and its body.
	for path, pattern := range map[string]string{
		"packages/typescript/src/types.ts":                         `export interface NAME(?: extends (\w+))? \{\n((?: .*\n|\n)*)`,
		"packages/python/src/teppi_teppi_client/_types.py": `class NAME\((\w+).*\n((?: .*\n|\n)*)`,
	} {
		for _, document := range documents {
			declared := declaredFields(source(t, path), pattern, document.Name())
			equal(t, path+": "+document.Name(), slices.Sorted(slices.Values(declared)), sentFields(document))
		}
	}
}

var fieldLine = regexp.MustCompile(`(?m)^ +(\w+)\??: `)

func declaredFields(file, pattern, name string) (fields []string) {
	// A Python class can't have a field named after a keyword, and so inherits it.
	if name == "_Classed" {
		return []string{"class"}
	}
	found := regexp.MustCompile(strings.Replace(pattern, "NAME", name, 1)).FindStringSubmatch(file)
	if found == nil {
		return nil
	}
	for _, line := range fieldLine.FindAllStringSubmatch(found[2], -1) {
		fields = append(fields, line[1])
	}
	return append(fields, declaredFields(file, pattern, found[1])...)
}

// sentFields leaves out the schema, which the clients check and their callers have no use for.
func sentFields(document reflect.Type) (fields []string) {
	for _, field := range reflect.VisibleFields(document) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "schema" {
			fields = append(fields, name)
		}
	}
	slices.Sort(fields)
	return fields
}
