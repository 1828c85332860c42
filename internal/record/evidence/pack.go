package evidence

import (
	_ "embed"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// A zstd frame names the dictionary that it needs by one of these numbers.
const (
	// dictionaryID stands for the base of a revision.
	dictionaryID      = 1
	entryDictionaryID = 2
)

// entryDictionary is the text that probe results have in common. Stored results can't be read without these very bytes,
// so never edit the file. A better one gets the next number, and the decoder keeps both.
//
//go:embed entries.dictionary
var entryDictionary []byte

// No constructor or reset below can fail with its options.
var (
	encoder, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithAllLitEntropyCompression(true),
		zstd.WithZeroFrames(true))
	entryEncoder, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBetterCompression), zstd.WithAllLitEntropyCompression(true),
		zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(64<<10), zstd.WithEncoderCRC(false), zstd.WithZeroFrames(true),
		zstd.WithEncoderDictRaw(entryDictionaryID, entryDictionary))
	decoder, _ = zstd.NewReader(nil, zstd.WithDecoderDictRaw(entryDictionaryID, entryDictionary))

	dictionaryEncoders = sync.Pool{New: func() any {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithAllLitEntropyCompression(true),
			zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true))
		return e
	}}
	dictionaryDecoders = sync.Pool{New: func() any {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
		return d
	}}
)

func pack(dictionary, data []byte) []byte {
	if dictionary == nil {
		return encoder.EncodeAll(data, nil)
	}
	e := dictionaryEncoders.Get().(*zstd.Encoder)
	defer dictionaryEncoders.Put(e)
	_ = e.ResetWithOptions(nil, zstd.WithEncoderDictRaw(dictionaryID, dictionary))
	return e.EncodeAll(data, nil)
}

func packEntry(data []byte) []byte { return entryEncoder.EncodeAll(data, nil) }

func unpack(dictionary, packed []byte) ([]byte, error) {
	if dictionary == nil {
		return decoder.DecodeAll(packed, nil)
	}
	d := dictionaryDecoders.Get().(*zstd.Decoder)
	defer dictionaryDecoders.Put(d)
	_ = d.ResetWithOptions(nil, zstd.WithDecoderDictRaw(dictionaryID, dictionary))
	return d.DecodeAll(packed, nil)
}
