// Package s3test runs SeaweedFS on loopback for one test.
package s3test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/testkit/tools"
)

const identities = `{"identities": [{"name": "teppi", "actions": ["Admin", "Read", "Write", "List"],
	"credentials": [{"accessKey": "access", "secretKey": "secret"}]}]}`

// Store is a running server with one empty bucket.
type Store struct {
	Settings config.Evidence
	Client   *minio.Client
}

// Start starts a server that lasts until the test ends.
func Start(t *testing.T) Store {
	weed := tools.Find(t, "weed")
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "s3.json"), []byte(identities), 0o600))
	args := []string{
		"server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.volumeSizeLimitMB=16", "-volume.max=32",
		"-volume.minFreeSpace=0", "-master.raftHashicorp", "-master.electionTimeout=200ms", "-master.heartbeatInterval=100ms",
		"-s3", "-s3.config=s3.json", "-s3.ip.bind=127.0.0.1", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock",
	}
	var address string
	var taken []net.Listener
	for _, part := range []string{"master", "volume", "filer", "s3"} {
		for _, flag := range []string{"port.grpc", "port"} {
			l, err := net.Listen("tcp", "127.0.0.1:0")
			must(t, err)
			taken = append(taken, l)
			address = l.Addr().String()
			args = append(args, fmt.Sprintf("-%s.%s=%d", part, flag, l.Addr().(*net.TCPAddr).Port))
		}
	}
	for _, l := range taken {
		must(t, l.Close())
	}
	log, err := os.Create(filepath.Join(dir, "log"))
	must(t, err)
	defer log.Close()
	server := exec.CommandContext(t.Context(), weed, args...)
	server.Dir, server.Stderr = dir, log
	must(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })

	s := Store{Settings: config.Evidence{Endpoint: "http://" + address, Bucket: "evidence", Prefix: "record", AccessKey: "access",
		SecretKey: "secret"}}
	s.Client, err = minio.New(address, &minio.Options{Creds: credentials.NewStaticV4("access", "secret", ""), MaxRetries: 1})
	must(t, err)
	for deadline := time.Now().Add(3 * time.Minute); s.ready(t.Context()) != nil; time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			said, _ := os.ReadFile(log.Name())
			t.Fatalf("SeaweedFS did not start: %v\n%s", s.ready(t.Context()), said)
		}
	}
	return s
}

func (s Store) ready(ctx context.Context) error {
	_ = s.Client.MakeBucket(ctx, s.Settings.Bucket, minio.MakeBucketOptions{}) // the write shows whether it exists
	_, err := s.Client.PutObject(ctx, s.Settings.Bucket, "ready", strings.NewReader("yes"), 3, minio.PutObjectOptions{})
	return err
}

// Key names the object for a hash.
func Key(hash string) string { return "record/sha256/" + strings.TrimPrefix(hash, "sha256:") + ".zst" }

// Has reports whether the bucket holds an object for a hash.
func (s Store) Has(t *testing.T, hash string) bool {
	t.Helper()
	_, err := s.Client.StatObject(t.Context(), s.Settings.Bucket, Key(hash), minio.StatObjectOptions{})
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		return false
	}
	must(t, err)
	return true
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
