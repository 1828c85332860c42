package gate

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/teppi/teppi/assay/internal/bundle"
	"github.com/teppi/teppi/assay/internal/grade"
)

const downloadTimeout = 2 * time.Minute

// shown is what a grade's bundle shows and the chain does not.
type shown struct {
	omitted      bundle.Omissions
	referenceTag string
}

// evidence remembers the last grade that it recounted, so that each bundle is downloaded once.
type evidence struct {
	mu    sync.Mutex
	grade grade.Grade
	shown shown
}

func (e *evidence) of(ctx context.Context, folder string, g grade.Grade) (shown, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if g == e.grade {
		return e.shown, nil
	}
	packed, err := bundle.Download(ctx, &http.Client{Timeout: downloadTimeout}, folder, g.Evidence)
	if err != nil {
		return shown{}, err
	}
	recount := bundle.RecountPosted(g, packed)
	if len(recount.Findings) > 0 {
		return shown{}, fmt.Errorf("it does not follow from its evidence: %s", recount.Findings[0])
	}
	e.grade, e.shown = g, shown{recount.Omitted(), recount.Reference}
	return e.shown, nil
}
