package browser

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/cdp/jsonv2"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
)

// params are the arguments of a protocol command, written where it is sent. cdproto's structs send
// zero values that older and newer browsers read differently.
type params map[string]any

type request struct {
	method string
	params any
}

var (
	errLost    = errors.New("the browser crashed or was killed")
	errCrashed = errors.New("the page crashed; it may have run out of memory")
	errClosed  = errors.New("the tab has closed; go on in another with `tab N`")
)

// send queues a command for a tab, or for the browser if t is nil. The reply goes to the channel, if there is one.
// The caller holds b.mu.
func (b *Browser) send(t *Tab, r request, reply chan *cdproto.Message) int64 {
	b.lastID++
	msg := &cdproto.Message{ID: b.lastID, Method: cdproto.MethodType(r.method)}
	if t != nil {
		msg.SessionID = target.SessionID(t.session)
	}
	if r.params != nil {
		msg.Params, _ = json.Marshal(r.params) // plain data
	}
	if reply != nil {
		b.waiting[msg.ID] = reply
	}
	select {
	case b.outbox <- msg:
	default: // it has stopped reading
		go b.stop()
	}
	return msg.ID
}

// call sends a command and decodes its reply into result, unless that is nil.
func (b *Browser) call(ctx context.Context, t *Tab, r request, result any) error {
	reply := make(chan *cdproto.Message, 1)
	b.mu.Lock()
	id := b.send(t, r, reply)
	b.mu.Unlock()
	defer func() {
		b.mu.Lock()
		delete(b.waiting, id)
		b.mu.Unlock()
	}()
	life := context.Background()
	if t != nil {
		life = t.life
	}
	select {
	case msg := <-reply:
		if msg.Error != nil {
			return msg.Error
		}
		if result == nil {
			return nil
		}
		return decode(msg.Result, result)
	case <-life.Done():
		return context.Cause(life)
	case <-b.lost:
		return errLost
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func decode(data []byte, into any) error {
	return jsonv2.Unmarshal(data, into, chromedp.DefaultUnmarshalOptions)
}

// refused reports whether the browser turned a command down, as it does while one document replaces another.
func refused(err error) bool {
	var protocol *cdproto.Error
	return errors.As(err, &protocol)
}

func (b *Browser) write() {
	for {
		select {
		case msg := <-b.outbox:
			if b.conn.Write(context.Background(), msg) != nil {
				return
			}
		case <-b.lost:
			return
		}
	}
}

// read handles events in order, so that a reply is never seen before the events that preceded it.
func (b *Browser) read() {
	defer close(b.lost)
	for {
		msg := new(cdproto.Message)
		if b.conn.Read(context.Background(), msg) != nil {
			return
		}
		b.mu.Lock()
		if reply, ok := b.waiting[msg.ID]; ok {
			reply <- msg
		} else if t, ok := b.tabs[string(msg.SessionID)]; ok && msg.Method != "" {
			t.handle(string(msg.Method), msg.Params)
			t.user.wake()
		} else if msg.Method != "" {
			b.handle(string(msg.Method), msg.Params)
		}
		b.mu.Unlock()
	}
}

// handle takes an event of the browser as a whole.
func (b *Browser) handle(method string, data []byte) {
	var event struct {
		Session string `json:"sessionId"`
		Target  struct {
			ID      string `json:"targetId"`
			Context string `json:"browserContextId"`
			Opener  string `json:"openerId"`
		} `json:"targetInfo"`
		Frame string `json:"frameId"`
		GUID  string `json:"guid"`
		Name  string `json:"suggestedFilename"`
		State string `json:"state"`
	}
	if decode(data, &event) != nil {
		return
	}
	switch method {
	case "Target.attachedToTarget":
		if u, ok := b.users[event.Target.Context]; ok {
			u.adopt(event.Session, event.Target.ID, event.Target.Opener != "")
		} else {
			b.send(&Tab{session: event.Session}, request{method: "Runtime.runIfWaitingForDebugger"}, nil)
		}
	case "Target.detachedFromTarget":
		if t, ok := b.tabs[event.Session]; ok {
			delete(b.tabs, event.Session)
			t.end(errClosed)
			t.user.wake()
		}
	case "Browser.downloadWillBegin", "Browser.downloadProgress":
		for _, u := range b.users {
			u.noteDownload(event.Frame, event.GUID, event.Name, event.State)
		}
	}
}
