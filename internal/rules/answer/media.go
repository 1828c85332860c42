package answer

import (
	"bytes"
	"encoding/binary"
	"errors"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// maxPixels bounds the memory that decoding one image takes, at 8 bytes a pixel.
	maxPixels = 4096 * 4096
	// maxScans bounds the time, since each scan of a JPEG passes over the whole image.
	maxScans = 64
)

// ErrUndecodable means that an image is past one of those limits, or uses a feature that our decoders lack.
var ErrUndecodable = errors.New("the image cannot be decoded here")

// decoders are called by name, since what image.Decode can read depends on what else a program links.
var decoders = []struct {
	signature string
	config    func(io.Reader) (image.Config, error)
	decode    func(io.Reader) (image.Image, error)
}{
	{"\x89PNG", png.DecodeConfig, png.Decode},
	{"\xff\xd8\xff", jpeg.DecodeConfig, jpeg.Decode},
	{"GIF8", gif.DecodeConfig, gif.Decode},
}

// CheckMedia checks a body that claims to be an image, audio or video. It returns nil,
// a Malformed or ErrUndecodable. An image under another image's type is still an image.
func (o Output) CheckMedia() error {
	family, format, _ := strings.Cut(o.mediaType, "/")
	// SVG and playlists are text by design.
	textual := hasSyntax(o.mediaType, "xml") || strings.HasSuffix(format, "mpegurl") || strings.HasSuffix(format, "scpls") ||
		strings.HasPrefix(format, "x-portable-") || strings.HasPrefix(format, "svg")
	switch {
	case family != "image" && family != "audio" && family != "video", textual:
		return nil
	case o.isText():
		return Malformed{TextAsMedia, o.mediaType}
	case family != "image":
		return nil
	}
	broken := Malformed{BadImage, o.mediaType}
	for _, d := range decoders {
		if !bytes.HasPrefix(o.body, []byte(d.signature)) {
			continue
		}
		config, err := d.config(bytes.NewReader(o.body))
		manyScans := o.body[0] == 0xff && bytes.Count(o.body, []byte("\xff\xda")) > maxScans
		if err == nil && (int64(config.Width)*int64(config.Height) > maxPixels || manyScans) {
			return ErrUndecodable
		}
		if err == nil {
			_, err = d.decode(bytes.NewReader(o.body))
		}
		if isUnsupported(err) {
			return ErrUndecodable
		}
		if err != nil {
			return broken
		}
		return nil
	}
	if slices.Contains([]string{"png", "jpeg", "jpg", "gif", "webp"}, format) && !isOtherImage(o.body) {
		return broken
	}
	return nil
}

func isUnsupported(err error) bool {
	_, inPNG := errors.AsType[png.UnsupportedError](err)
	_, inJPEG := errors.AsType[jpeg.UnsupportedError](err)
	return inPNG || inJPEG
}

// isOtherImage recognises the formats that we do not decode. A WebP file states its own length.
func isOtherImage(body []byte) bool {
	const smallestWebP = 26
	if len(body) < smallestWebP {
		return false
	}
	if string(body[:4]) == "RIFF" {
		return string(body[8:15]) == "WEBPVP8" && int64(binary.LittleEndian.Uint32(body[4:])) <= int64(len(body)-8)
	}
	return string(body[4:8]) == "ftyp" ||
		slices.ContainsFunc([]string{"BM", "II*\x00", "MM\x00*", "\x00\x00\x01\x00"}, func(signature string) bool {
			return bytes.HasPrefix(body, []byte(signature))
		})
}

// isFile reports whether the media type is that of a picture, a sound, a film or a document.
func (o Output) isFile() bool {
	family, _, _ := strings.Cut(o.mediaType, "/")
	return family == "image" || family == "audio" || family == "video" || slices.Contains(signed, o.mediaType)
}

// isText reports whether the body is UTF-8 with no control characters but white space.
func (o Output) isText() bool {
	return utf8.Valid(o.body) && !bytes.ContainsFunc(o.body, func(r rune) bool { return r < ' ' && r != '\t' && r != '\n' && r != '\r' })
}
