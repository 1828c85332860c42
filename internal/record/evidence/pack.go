package evidence

import (
	"sync"

	"github.com/klauspost/compress/zstd"
)

const dictionaryID = 1

// No constructor or reset below can fail with its options.
var (
	encoder, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithAllLitEntropyCompression(true),
		zstd.WithZeroFrames(true))
	decoder, _ = zstd.NewReader(nil)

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

func unpack(dictionary, packed []byte) ([]byte, error) {
	if dictionary == nil {
		return decoder.DecodeAll(packed, nil)
	}
	d := dictionaryDecoders.Get().(*zstd.Decoder)
	defer dictionaryDecoders.Put(d)
	_ = d.ResetWithOptions(nil, zstd.WithDecoderDictRaw(dictionaryID, dictionary))
	return d.DecodeAll(packed, nil)
}
