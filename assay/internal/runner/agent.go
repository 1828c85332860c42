package runner

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"net/http"
	"net/url"
	"strings"

	"github.com/teppi/teppi/internal/net/dial"
	"github.com/teppi/teppi/internal/net/fetch"
)

const maxRegistration = 1 << 20

// chatURL finds an ERC-8004 agent's chat service in its registration file.
func (r *Runner) chatURL(ctx context.Context, name string) (string, error) {
	var chainID uint64
	agentID := new(big.Int)
	if _, err := fmt.Sscanf(name, agentPrefix+"%d:%d", &chainID, agentID); err != nil {
		return "", err
	}
	uri, err := r.AgentURI(ctx, chainID, agentID)
	if err != nil {
		return "", fmt.Errorf("read its identity: %w", err)
	}
	data, err := r.registration(ctx, uri)
	if errors.Is(err, dial.ErrRefused) {
		err = errors.New("it is at a private address; give url=, or list the address in GRADER_ALLOW_ADDRESSES")
	}
	var file struct {
		Services []struct{ Name, Endpoint string }
	}
	if err == nil {
		err = json.Unmarshal(data, &file)
	}
	if err != nil {
		return "", fmt.Errorf("read its registration file, %.100q: %w", uri, err)
	}
	for _, service := range file.Services {
		if service.Name == "chat" {
			return service.Endpoint, CheckURL(service.Endpoint)
		}
	}
	return "", errors.New("its registration file has no chat service; give url=")
}

func (r *Runner) registration(ctx context.Context, uri string) ([]byte, error) {
	inline, ok := strings.CutPrefix(uri, "data:")
	if !ok {
		if CheckURL(uri) != nil {
			return nil, errors.New("only http, https and data URIs are read; give url=")
		}
		return r.download(ctx, uri)
	}
	kind, data, _ := strings.Cut(inline, ",")
	if strings.HasSuffix(kind, ";base64") {
		return base64.StdEncoding.DecodeString(data)
	}
	text, err := url.PathUnescape(data)
	return []byte(text), err
}

// download uses the guarded client, since the agent's owner chose the address.
func (r *Runner) download(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := fetch.Do(r.Guarded, request, maxRegistration)
	if err == nil && response.Status != http.StatusOK {
		return nil, fmt.Errorf("HTTP %d", response.Status)
	}
	return response.Body, err
}
