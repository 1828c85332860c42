package evidence

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/teppi/teppi/internal/base/config"
)

const (
	requestTimeout = time.Minute
	requestTries   = 3
)

// ErrNoBucket means that a bucket is needed, and the settings name none.
var ErrNoBucket = errors.New("no bucket is configured: fill in [evidence] in the settings")

// Bucket is a folder in an S3-compatible store. Each object is one zstd frame,
// named after the hash of its plain form.
type Bucket struct {
	client       *minio.Client
	name, prefix string
}

// OpenBucket returns the bucket that the settings name, or nil. It makes no request.
func OpenBucket(c config.Evidence) (*Bucket, error) {
	if c.Endpoint == "" {
		return nil, nil
	}
	u, err := url.Parse(c.Endpoint)
	if err != nil || strings.Trim(u.Path, "/") != "" || u.User != nil || u.RawQuery != "" {
		return nil, errors.New(`evidence.endpoint must be a scheme and a host alone, such as "https://s3.eu-west-1.amazonaws.com": ` +
			`the bucket and the keys have their own settings`)
	}
	client, err := minio.New(u.Host, &minio.Options{
		Creds: credentials.NewStaticV4(c.AccessKey, c.SecretKey, ""), Secure: u.Scheme == "https", Region: c.Region, MaxRetries: requestTries,
	})
	if err != nil {
		return nil, fmt.Errorf("evidence.endpoint: %w", err)
	}
	return &Bucket{client, c.Bucket, strings.Trim(c.Prefix, "/")}, nil
}

type bucketKey struct{}

// Context returns a context in which Get, GetPublic, GetAll and Each read moved evidence from this bucket, which may be nil.
// In any other context, reading moved evidence fails with ErrNoBucket.
func (b *Bucket) Context(ctx context.Context) context.Context {
	return context.WithValue(ctx, bucketKey{}, b)
}

func (b *Bucket) key(hash string) string {
	return path.Join(b.prefix, strings.Replace(hash, ":", "/", 1)+".zst")
}

func (b *Bucket) get(ctx context.Context, hash string) (packed []byte, err error) {
	if b == nil {
		return nil, fmt.Errorf("evidence %s was moved to a bucket, but %w", hash, ErrNoBucket)
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	body, _, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, b.key(hash), minio.GetObjectOptions{})
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		return nil, fmt.Errorf("bucket %s has no object %s: %w", b.name, b.key(hash), ErrDamaged)
	} else if err == nil {
		defer body.Close()
		packed, err = io.ReadAll(body)
	}
	return packed, b.failed("read", hash, err)
}

// put returns once the store has acknowledged the object and given it back whole.
func (b *Bucket) put(ctx context.Context, hash string, packed []byte) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if _, err := b.client.PutObject(ctx, b.name, b.key(hash), bytes.NewReader(packed), int64(len(packed)), minio.PutObjectOptions{
		ContentType: "application/zstd", SendContentMd5: true, DisableMultipart: true,
	}); err != nil {
		return b.failed("write", hash, err)
	}
	stored, err := b.get(ctx, hash)
	if err == nil && !bytes.Equal(stored, packed) {
		err = b.failed("write", hash, errors.New("it gave back other bytes"))
	}
	return err
}

func (b *Bucket) remove(ctx context.Context, hash string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return b.failed("delete", hash, b.client.RemoveObject(ctx, b.name, b.key(hash), minio.RemoveObjectOptions{}))
}

func (b *Bucket) failed(verb, hash string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %s in bucket %s at %s: %w", verb, b.key(hash), b.name, b.client.EndpointURL().Host, err)
}
