package check

import (
	"crypto/ed25519"
	"math/rand"
	"reflect"
	"testing"
	"testing/quick"
	"time"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/record/signing"
	"github.com/teppi/teppi/scorecard"
)

// fill sets every field, so a field that is added to Answer and not to sign fails the test.
func fill(v reflect.Value, random *rand.Rand) {
	switch v.Kind() {
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[time.Time]() {
			v.Set(reflect.ValueOf(time.Unix(random.Int63n(4e9), 0).UTC()))
			return
		}
		for _, field := range v.Fields() {
			fill(field, random)
		}
	case reflect.Pointer:
		if random.Intn(3) > 0 {
			v.Set(reflect.New(v.Type().Elem()))
			fill(v.Elem(), random)
		}
	case reflect.Slice:
		n := random.Intn(3)
		v.Set(reflect.MakeSlice(v.Type(), n, n))
		for i := range n {
			fill(v.Index(i), random)
		}
	case reflect.String:
		odd := []rune("é€😀\u2028\u2029\ufeff\ufffd")
		for range random.Intn(12) {
			v.SetString(v.String() + string([]rune{rune(random.Intn(128)), odd[random.Intn(len(odd))]}))
		}
	case reflect.Int:
		v.SetInt(random.Int63n(1e6))
	case reflect.Float64:
		v.SetFloat([]float64{0, 1, 1e-6, 1e-7, 1e21, random.Float64(), 540.25}[random.Intn(7)])
	default:
		value, _ := quick.Value(v.Type(), random)
		v.Set(value)
	}
}

func TestSignWritesTheCanonicalForm(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	key := signing.Key{ID: "key_1", Private: ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))}
	for range 300 {
		var a scorecard.Answer
		fill(reflect.ValueOf(&a).Elem(), random)
		got := sign(key, &a)

		a.Signed = scorecard.Signed{SigningKeyID: key.ID}
		a.Signature, _ = signing.Sign(key, a)
		if want, err := digest.Canonical(a); err != nil || string(got) != string(want) {
			t.Fatalf("got  %s\nwant %s (%v)", got, want, err)
		}
	}
}
