package loop

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"example.com/longhaul/internal/harness"
	"example.com/longhaul/internal/screen"
	"example.com/longhaul/internal/text"
)

// Event is one line of a run's output, as --json prints it.
type Event struct {
	Time time.Time `json:"time"`
	// Event is start, end, retry or the like; last of all, the run's Ending.
	Event string `json:"event"`
	// Agent is the number of a parallel agent.
	Agent   int    `json:"agent,omitempty"`
	Text    string `json:"text"`
	Passing int    `json:"passing"`
	Total   int    `json:"total"`
}

// display prints a line for each event and, on a terminal, keeps a live picture below them.
type display struct {
	screen  *screen.Screen
	json    io.Writer
	started time.Time
	closed  chan struct{}
	drawing sync.WaitGroup

	mu             sync.Mutex
	passing, total int
	cost           float64
	seats          map[int]activity
}

type activity struct {
	doing string
	since time.Time
}

// mostRows keeps the live picture within a small terminal: rows that scroll off cannot be redrawn.
const mostRows = 16

func newDisplay(c Config) *display {
	d := &display{screen: screen.New(c.Output), started: time.Now(), closed: make(chan struct{}), seats: map[int]activity{}}
	if c.JSON {
		d.json = c.Output
	} else if d.screen.IsTerminal() {
		d.drawing.Go(func() {
			for {
				select {
				case <-d.closed:
					d.screen.Live()
					return
				case <-time.After(250 * time.Millisecond):
					d.screen.Live(d.picture()...)
				}
			}
		})
	}
	return d
}

func (d *display) close() {
	close(d.closed)
	d.drawing.Wait()
}

func (d *display) say(seat int, event, format string, args ...any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	e := Event{Time: time.Now().Truncate(time.Second), Event: event, Agent: seat, Text: fmt.Sprintf(format, args...), Passing: d.passing, Total: d.total}
	if d.json != nil {
		_, _ = fmt.Fprintf(d.json, "%s\n", harness.JSON(e)) // There is nowhere to say that the output is gone.
		return
	}
	style := screen.Yellow
	switch event {
	case "start", "summary":
		style = screen.Dim
	case "end":
		style = screen.Bold
	case string(Done):
		style = screen.Green
	}
	d.screen.Printf("%s  %s  %s%s", screen.Dim.Text(e.Time.Format(time.TimeOnly)), style.Text(fmt.Sprintf("%-7s", event)), who(seat), text.Line(e.Text, 1000))
}

func who(seat int) string {
	if seat == 0 {
		return ""
	}
	return fmt.Sprintf("[%d] ", seat)
}

func (d *display) count(passing, total int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.passing, d.total = passing, total
}

func (d *display) spent(cost float64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.cost = cost
}

// show starts a seat's row anew, or with "" removes it.
func (d *display) show(seat int, doing string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if doing == "" {
		delete(d.seats, seat)
	} else if d.seats[seat].doing != doing {
		d.seats[seat] = activity{doing, time.Now()}
	}
}

// rename changes a seat's row, and lets its clock run on.
func (d *display) rename(seat int, doing string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.seats[seat] = activity{doing, d.seats[seat].since}
}

func (d *display) picture() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	head := fmt.Sprintf("%s  %d of %d passing  %s", screen.Bar(d.passing, d.total, 30), d.passing, d.total, clock(time.Since(d.started)))
	if d.total == 0 {
		head = "Setting up  " + clock(time.Since(d.started))
	}
	if d.cost > 0 {
		head += fmt.Sprintf("  $%.2f", d.cost)
	}
	lines := []string{"", head}
	for i, seat := range slices.Sorted(maps.Keys(d.seats)) {
		if i == mostRows {
			return append(lines, fmt.Sprintf("and %d more", len(d.seats)-i))
		}
		lines = append(lines, fmt.Sprintf("%7s  %s%s", clock(time.Since(d.seats[seat].since)), who(seat), d.seats[seat].doing))
	}
	return lines
}

func clock(d time.Duration) string { return d.Round(time.Second).String() }
