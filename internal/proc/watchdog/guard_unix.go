//go:build unix

package watchdog

import (
	"encoding/binary"
	"io"
	"os"
	"syscall"
	"time"
)

// The files that a GuardTree watchdog is given after the standard three.
const (
	reportFD = 3 + iota // It writes the child's pid (or a negated errno) here, then its exit code.
	stdinFD             // The child's input.
	outputFD            // The child's output and errors.
)

// A Request is the command for a GuardTree watchdog. It travels by pipe, not as arguments,
// so that a script's "pkill -f vite" does not match the watchdog.
type Request struct {
	Path, Dir string
	Args, Env []string
}

// Bytes encodes r for the watchdog's standard input.
func (r Request) Bytes() []byte {
	var out []byte
	for _, list := range [][]string{{r.Path, r.Dir}, r.Args, r.Env} {
		out = appendNumber(out, len(list))
		for _, s := range list {
			out = append(appendNumber(out, len(s)), s...)
		}
	}
	return out
}

func readRequest(in io.Reader) (Request, error) {
	var lists [3][]string
	for i := range lists {
		count, err := ReadNumber(in)
		if err != nil {
			return Request{}, err
		}
		for range count {
			size, err := ReadNumber(in)
			if err != nil {
				return Request{}, err
			}
			s := make([]byte, size)
			if _, err := io.ReadFull(in, s); err != nil {
				return Request{}, err
			}
			lists[i] = append(lists[i], string(s))
		}
	}
	return Request{Path: lists[0][0], Dir: lists[0][1], Args: lists[1], Env: lists[2]}, nil
}

func appendNumber(out []byte, n int) []byte {
	return binary.BigEndian.AppendUint32(out, uint32(n))
}

// ReadNumber reads the next number that a watchdog reports.
func ReadNumber(in io.Reader) (int, error) {
	var b [4]byte
	_, err := io.ReadFull(in, b[:])
	return int(int32(binary.BigEndian.Uint32(b[:]))), err
}

func report(n int) {
	_, _ = syscall.Write(reportFD, appendNumber(nil, n)) // The program may be dead; the work goes on.
}

func guardTree() {
	request, err := readRequest(os.Stdin)
	if err != nil {
		return
	}
	for _, fd := range []int{reportFD, stdinFD, outputFD} {
		syscall.CloseOnExec(fd)
	}
	child, err := syscall.ForkExec(request.Path, request.Args, &syscall.ProcAttr{
		Dir: request.Dir, Env: request.Env, Files: []uintptr{stdinFD, outputFD, outputFD}, Sys: adopt(),
	})
	if err != nil {
		errno, _ := err.(syscall.Errno) //nolint:errorlint // ForkExec returns it bare.
		report(-int(errno))
		return
	}
	detach() // Only now, since children inherit ignored signals.
	_, _ = syscall.Close(stdinFD), syscall.Close(outputFD)
	report(child)

	reaped, closed := make(chan struct{}), make(chan struct{})
	go func() { reap(child); close(reaped) }()
	go func() { awaitClose(); close(closed) }()
	tree := NewTree(os.Getpid(), child)
	if awaitEmpty(tree, reaped, closed) {
		return
	}
	tree.End()
	select {
	case <-reaped:
	case <-time.After(Grace): // Something that we may not signal, such as a child of sudo.
	}
}

// reap collects children until there are none, and reports how the first one ended.
func reap(first int) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case err == syscall.EINTR:
		case err != nil:
			return
		case pid == first:
			code := status.ExitStatus()
			if status.Signaled() {
				code = 128 + int(status.Signal())
			}
			report(code)
			first = 0
		}
	}
}
