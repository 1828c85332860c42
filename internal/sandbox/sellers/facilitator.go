package sellers

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/teppi/teppi/internal/sandbox/wire"
)

// facilitatorClient takes no context: a buyer who hangs up does not stop a charge.
type facilitatorClient struct {
	url    string
	client *http.Client
}

func newFacilitatorClient(url string) facilitatorClient {
	return facilitatorClient{url, &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}}
}

func (f facilitatorClient) verify(o wire.Order) (wire.Verdict, error) {
	return ask[wire.Verdict](f, "/verify", o)
}

func (f facilitatorClient) settle(o wire.Order) (wire.Settlement, error) {
	return ask[wire.Settlement](f, "/settle", o)
}

func ask[T wire.Verdict | wire.Settlement](f facilitatorClient, path string, o wire.Order) (answer T, err error) {
	response, err := f.client.Post(f.url+path, jsonType, bytes.NewReader(encode(o)))
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return answer, err
	}
	if response.StatusCode != http.StatusOK {
		return answer, fmt.Errorf("the facilitator answered %s: %s", response.Status, bytes.TrimSpace(body))
	}
	err = json.Unmarshal(body, &answer)
	return answer, err
}
