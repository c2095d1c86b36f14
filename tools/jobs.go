package tools

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"example.com/longhaul/internal/harness"
)

// jobs keeps promise 10's second part: no call outlasts a host's timeout. Work that takes
// longer goes on in the background, and the same call again joins it.
type jobs struct {
	hold time.Duration

	mu      sync.Mutex
	running map[jobKey]*job
	wg      sync.WaitGroup
}

type jobKey struct{ project, tool, arguments string }

type job struct {
	started time.Time
	cancel  context.CancelFunc
	doing   atomic.Pointer[string]
	done    chan struct{}
	result  *mcp.CallToolResult
	waiters int // Guarded by jobs.mu.
}

// Running is the answer of a call whose work goes on.
type Running struct {
	Running bool            `json:"running"`
	Doing   string          `json:"doing"`
	Elapsed harness.Seconds `json:"elapsed_s"`
	Next    string          `json:"next"`
}

// keepResult is how long a finished job waits to be joined. After that the same call
// is taken for a new one, perhaps by another agent.
const keepResult = 10 * time.Minute

func newJobs(hold time.Duration) *jobs { return &jobs{hold: hold, running: map[jobKey]*job{}} }

// join starts the work, or finds it under way, and waits for it as long as it may.
// Cancelling the last call that waits stops the work.
func (js *jobs) join(ctx context.Context, req mcp.CallToolRequest, key jobKey, work func(context.Context) *mcp.CallToolResult) *mcp.CallToolResult {
	j := js.start(ctx, key, work)
	var limit <-chan time.Time
	if js.hold > 0 {
		limit = time.After(js.hold)
	}
	tick := time.NewTicker(2 * time.Second)
	defer tick.Stop()
	for {
		select {
		case <-j.done:
			js.leave(key, j, true)
			return j.result
		case <-ctx.Done():
			js.leave(key, j, true)
			return refusal(ctx, nil, ctx.Err())
		case <-limit:
			js.leave(key, j, false)
			return structured(harness.JSON(Running{
				Running: true, Doing: *j.doing.Load(), Elapsed: harness.Since(j.started),
				Next: "Call " + key.tool + " again with the same arguments to wait for it. Edit no files meanwhile.",
			}))
		case <-tick.C:
			sendProgress(ctx, req, j)
		}
	}
}

func (js *jobs) start(ctx context.Context, key jobKey, work func(context.Context) *mcp.CallToolResult) *job {
	js.mu.Lock()
	defer js.mu.Unlock()
	if j := js.running[key]; j != nil {
		j.waiters++
		return j
	}
	// A result that nobody came back for describes the project before this new work.
	for other, j := range js.running {
		if other.project == key.project && j.finished() {
			delete(js.running, other)
		}
	}
	j := &job{started: time.Now(), done: make(chan struct{}), waiters: 1}
	j.doing.Store(new("starting"))
	ctx, j.cancel = context.WithCancel(context.WithoutCancel(ctx))
	ctx = harness.WithProgress(ctx, func(doing string, done, total int) {
		if total > 0 {
			doing = fmt.Sprintf("%s: %d of %d", doing, done, total)
		}
		j.doing.Store(&doing)
	})
	js.running[key] = j
	js.wg.Go(func() {
		defer j.cancel()
		j.result = work(ctx)
		close(j.done)
		time.AfterFunc(keepResult, func() {
			js.mu.Lock()
			defer js.mu.Unlock()
			js.forget(key, j)
		})
	})
	return j
}

func (j *job) finished() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

// leave stops waiting. If the caller will not be back and nobody else waits, the job ends.
func (js *jobs) leave(key jobKey, j *job, forGood bool) {
	js.mu.Lock()
	defer js.mu.Unlock() // Held throughout, or a call could join a job that is about to be cancelled.
	if j.waiters--; forGood && (j.waiters == 0 || j.finished()) {
		js.forget(key, j)
		j.cancel()
	}
}

// forget needs js.mu to be held.
func (js *jobs) forget(key jobKey, j *job) {
	if js.running[key] == j {
		delete(js.running, key)
	}
}

func (js *jobs) close() {
	js.mu.Lock()
	for _, j := range js.running {
		j.cancel()
	}
	js.mu.Unlock()
	js.wg.Wait()
}

func sendProgress(ctx context.Context, req mcp.CallToolRequest, j *job) {
	s := server.ServerFromContext(ctx)
	if s == nil || req.Params.Meta == nil || req.Params.Meta.ProgressToken == nil {
		return
	}
	// Progress is a courtesy: a client that has gone will not get the result either.
	_ = s.SendNotificationToClient(ctx, "notifications/progress", map[string]any{
		"progressToken": req.Params.Meta.ProgressToken,
		"progress":      time.Since(j.started).Seconds(),
		"message":       *j.doing.Load(),
	})
}
