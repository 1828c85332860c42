package evidence

import (
	"testing"

	"github.com/teppi/teppi/internal/base/digest"
)

func TestTheDictionaryIsFrozen(t *testing.T) {
	if digest.Of(entryDictionary) != "sha256:a867f969eb3776b0fd4a32a38287d29132d98d78180be8f883692d7c43f4f601" {
		t.Error("entries.dictionary has changed, and the probe results that were stored with it could no longer be read")
	}
}
