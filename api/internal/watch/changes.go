package watch

import (
	"bytes"
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/watch"
)

const changesPath = "/v1/changes"

func (s routes) mountChanges(r *rest.Router) {
	rest.Bytes(r, huma.Operation{
		OperationID: "changes", Method: http.MethodGet, Path: changesPath,
		Summary: "List changes of defects, grades, prices and payees, as JSON or as an Atom feed",
	}, rest.Document[changePage](), s.changes)
	r.API.OpenAPI().Paths[changesPath].Get.Responses["200"].Content[atomType] = &huma.MediaType{}
}

type changesInput struct {
	CapabilityID string `query:"capability_id" pattern:"^cap_[0-9a-f]{16}$"`
	Host         string `query:"host" doc:"A host name or an IP address. With a port, only that port."`
	Payee        string `query:"payee" pattern:"^[!-~]{1,128}$" doc:"A change of payee is listed under both addresses."`
	Cursor       string `query:"cursor" doc:"The next or the resume of an earlier page."`
	Limit        int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
	Order        string `query:"order" enum:"oldest,newest" doc:"Which comes first. By default, the oldest in JSON and the newest in Atom."`
	Format       string `query:"format" enum:"json,atom" doc:"By default JSON, unless the Accept header asks for Atom."`
	Accept       string `header:"Accept"`
}

type changePage struct {
	Items  []watch.Change `json:"items" nullable:"false"`
	Next   *string        `json:"next" doc:"The cursor of the next page; null on the last."`
	Resume string         `json:"resume" doc:"The cursor with which to ask, oldest first, for what came after this page's changes."`
}

func (s routes) changes(ctx context.Context, in *changesInput) (rest.Blob, error) {
	asAtom := in.Format == "atom" || in.Format == "" && strings.Contains(in.Accept, atomType)
	filter, err := in.filter(asAtom)
	if err != nil {
		return rest.Blob{}, err
	}
	found, err := watch.List(ctx, s.DB, filter, in.Limit+1)
	if err != nil {
		return rest.Blob{}, err
	}
	page := changePage{Items: append([]watch.Change{}, found[:min(len(found), in.Limit)]...)}
	if len(found) > in.Limit {
		page.Next = new(strconv.FormatInt(found[in.Limit-1].ID, 10))
	}
	newest := filter.Past
	for _, c := range page.Items {
		newest = max(newest, c.ID)
	}
	page.Resume = strconv.FormatInt(newest, 10)

	blob := rest.Blob{Header: http.Header{"Vary": {"Accept"}}}
	if asAtom {
		blob.Header.Set("Content-Type", atomType)
		blob.Data, err = atomFeed(s.origin, in, page)
		return blob, err
	}
	var data bytes.Buffer
	err = huma.DefaultJSONFormat.Marshal(&data, page)
	blob.Data = data.Bytes()
	return blob, err
}

func (in *changesInput) filter(asAtom bool) (f watch.Filter, err error) {
	f = watch.Filter{CapabilityID: in.CapabilityID, Payee: in.Payee, NewestFirst: in.Order == "newest" || in.Order == "" && asAtom}
	if in.Host != "" {
		if f.Host, err = watch.ParseHost(in.Host); err != nil {
			return f, rest.BadRequest("host: %v", err)
		}
	}
	if in.Cursor != "" {
		if f.Past, err = strconv.ParseInt(in.Cursor, 10, 64); err != nil || f.Past < 0 {
			return f, rest.BadRequest("cursor: pass the `next` or the `resume` of an earlier page")
		}
	}
	return f, nil
}

// feedLink is the address of this feed, from a cursor that may be empty.
func (in *changesInput) feedLink(origin, cursor string) string {
	query := url.Values{"format": {"atom"}}
	given := map[string]string{"capability_id": in.CapabilityID, "host": in.Host, "payee": in.Payee, "order": in.Order, "cursor": cursor}
	for name, value := range given {
		if value != "" {
			query.Set(name, value)
		}
	}
	return origin + changesPath + "?" + query.Encode()
}
