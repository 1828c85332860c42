package verify

import (
	"bytes"
	"encoding/gob"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/klauspost/compress/zstd"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/record/logdoc"
)

// mostCachedBytes bounds what a damaged file can unpack to.
const mostCachedBytes = 64 << 20

// Neither constructor can fail with these options.
var (
	packer, _   = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithAllLitEntropyCompression(true))
	unpacker, _ = zstd.NewReader(nil, zstd.WithDecoderMaxMemory(mostCachedBytes))
)

// cache is a folder with what All has downloaded: the log's leaves, and the cards of other capabilities.
//
// It holds no conclusion, and its reader hashes all that it reads. So a file that is lost, torn or altered costs a download and
// nothing else, and no write needs to be atomic or synced. With no folder, it holds nothing.
type cache struct {
	dir string
	// failure is the first write that failed, after which none is tried.
	failure atomic.Pointer[error]
}

// leaves returns what is held of the page that starts at a position.
func (c *cache) leaves(start int64) (page []logdoc.Leaf) {
	if gob.NewDecoder(bytes.NewReader(c.read(pageName(start)))).Decode(&page) != nil {
		return nil
	}
	return page
}

func (c *cache) keepLeaves(start int64, page []logdoc.Leaf) {
	var data bytes.Buffer
	_ = gob.NewEncoder(&data).Encode(page) // every field is text or a number
	c.write(pageName(start), data.Bytes())
}

// card returns the bytes that a leaf names, or nil.
func (c *cache) card(leaf logdoc.Leaf) []byte {
	if data := c.read(cardName(leaf)); len(data) > 0 && digest.Of(data) == leaf.Hash {
		return data
	}
	return nil
}

func (c *cache) keepCard(leaf logdoc.Leaf, data []byte) { c.write(cardName(leaf), data) }

func pageName(start int64) string { return filepath.Join("leaves", strconv.FormatInt(start, 10)) }

// cardName is the same for each card of a capability and tier, so a new one replaces the old. The instance's text is kept out of it.
func cardName(leaf logdoc.Leaf) string {
	return filepath.Join("cards", strings.TrimPrefix(digest.Of([]byte(leaf.CapabilityID+"\n"+string(leaf.Tier))), "sha256:"))
}

// read returns nil for a file that is missing or damaged.
func (c *cache) read(name string) []byte {
	if c.dir == "" {
		return nil
	}
	packed, err := os.ReadFile(filepath.Join(c.dir, name))
	if err != nil {
		return nil
	}
	data, err := unpacker.DecodeAll(packed, nil)
	if err != nil {
		return nil
	}
	return data
}

func (c *cache) write(name string, data []byte) {
	if c.dir == "" || c.failure.Load() != nil {
		return
	}
	path := filepath.Join(c.dir, name)
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		err = os.WriteFile(path, packer.EncodeAll(data, nil), 0o600)
	}
	if err != nil {
		c.failure.CompareAndSwap(nil, &err)
	}
}
