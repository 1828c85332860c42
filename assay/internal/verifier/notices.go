package verifier

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/assay/internal/bundle"
	"github.com/teppi/teppi/internal/db/postgres"
)

const (
	// MaxReply is in characters.
	MaxReply   = 4000
	maxReplies = 10
)

// ErrReply marks a reply that was not kept, for a reason that its author can be told.
var ErrReply = errors.New("the reply was not kept")

// Notice tells a host that it was found below its reference.
type Notice struct {
	ID int64 `json:"-"`
	// Link shows the host its logs and takes its replies. It is the host's secret.
	Link    string    `json:"link"`
	ReplyBy time.Time `json:"reply_by"`
	Closed  bool      `json:"closed"`
	// Result is the grade that led to the notice.
	Result  bundle.Result `json:"grade"`
	Replies []Reply       `json:"replies"`
}

// Reply is a host's own words.
type Reply struct {
	At   time.Time `json:"at"`
	Body string    `json:"body"`
}

const selectNotices = `
	SELECT n.id, $1 || token AS link, reply_by, closed,
		(SELECT result FROM assay_grades g WHERE g.notice_id = n.id ORDER BY g.id LIMIT 1) AS result,
		(SELECT coalesce(json_agg(json_build_object('at', at, 'body', body) ORDER BY r.id), '[]')
		 FROM assay_replies r WHERE r.notice_id = n.id) AS replies
	FROM assay_notices n `

// Notices returns them all, the oldest first.
func (v *Verifier) Notices(ctx context.Context) ([]Notice, error) {
	return postgres.All[Notice](ctx, v.DB, selectNotices+`ORDER BY n.id`, v.URL("/notices/"))
}

// Notice returns the one whose link ends in token, or pgx.ErrNoRows.
func (v *Verifier) Notice(ctx context.Context, token string) (Notice, error) {
	if !storable(token) {
		return Notice{}, pgx.ErrNoRows
	}
	return postgres.One[Notice](ctx, v.DB, selectNotices+`WHERE token = $2`, v.URL("/notices/"), token)
}

// Reply keeps a host's reply, late ones too. The same words are kept once.
func (v *Verifier) Reply(ctx context.Context, n Notice, body string) error {
	body = strings.TrimSpace(strings.ReplaceAll(body, "\r\n", "\n"))
	switch length := utf8.RuneCountInString(body); {
	case !storable(body):
		return fmt.Errorf("%w: it is not UTF-8 text", ErrReply)
	case length == 0:
		return fmt.Errorf("%w: it is empty", ErrReply)
	case length > MaxReply:
		return fmt.Errorf("%w: it has %d characters, and the limit is %d", ErrReply, length, MaxReply)
	}
	return pgx.BeginFunc(ctx, v.DB, func(tx pgx.Tx) error {
		if err := postgres.Lock(ctx, tx, postgres.LockAssayReplies.For(fmt.Sprint(n.ID))); err != nil {
			return err
		}
		others, err := postgres.Value[int](ctx, tx, `SELECT count(*) FROM assay_replies WHERE notice_id = $1 AND body <> $2`, n.ID, body)
		if err != nil {
			return err
		}
		if others >= maxReplies {
			return fmt.Errorf("%w: a notice takes %d replies", ErrReply, maxReplies)
		}
		_, err = tx.Exec(ctx, `INSERT INTO assay_replies (notice_id, at, body) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, n.ID, v.Clock.Now(),
			body)
		return err
	})
}

func storable(text string) bool { return utf8.ValidString(text) && !strings.ContainsRune(text, 0) }
