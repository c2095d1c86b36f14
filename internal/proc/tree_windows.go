package proc

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"example.com/longhaul/internal/proc/watchdog"
)

// A tree is a command in a job object, which Windows ends when our handle to it closes.
type tree struct {
	done chan struct{} // The first process has exited.
	exit int

	mu  sync.Mutex
	job windows.Handle // 0 once closed.
}

func startTree(path string, c Command, stdin, output *os.File) (*tree, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if err := jobCall("SetInformationJobObject", job, windows.JobObjectExtendedLimitInformation, unsafe.Pointer(&limits), unsafe.Sizeof(limits)); err != nil {
		return nil, errors.Join(err, windows.CloseHandle(job))
	}
	cmd := &exec.Cmd{
		Path: path, Args: c.Args, Dir: c.Dir, Env: c.Env, Stdin: stdin, Stdout: output, Stderr: output,
		// Suspended, so that it can start nothing before it is in the job.
		SysProcAttr: &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP},
	}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, windows.CloseHandle(job))
	}
	if err := enlist(job, cmd.Process.Pid); err != nil {
		_, _ = cmd.Process.Kill(), cmd.Wait()
		return nil, errors.Join(err, windows.CloseHandle(job))
	}
	t := &tree{done: make(chan struct{}), job: job}
	go func() {
		_ = cmd.Wait() // The exit code says it all.
		t.exit = cmd.ProcessState.ExitCode()
		close(t.done)
	}()
	return t, nil
}

// jobCall sets or queries a job. The wrappers in x/sys take the buffer as a uintptr, which
// would not keep it from moving with the stack.
func jobCall(name string, job windows.Handle, class uintptr, buffer unsafe.Pointer, size uintptr) error {
	call := windows.NewLazySystemDLL("kernel32.dll").NewProc(name)
	if ok, _, err := call.Call(uintptr(job), class, uintptr(buffer), size, 0); ok == 0 {
		return err
	}
	return nil
}

// enlist puts a suspended process in the job and lets it run.
func enlist(job windows.Handle, pid int) error {
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE|windows.PROCESS_SUSPEND_RESUME, false, uint32(pid))
	if err != nil {
		return err
	}
	defer windows.CloseHandle(process)
	if err := windows.AssignProcessToJobObject(job, process); err != nil {
		return err
	}
	if status, _, _ := windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess").Call(uintptr(process)); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

func (t *tree) running() bool { return len(t.members()) > 0 }

func (t *tree) pids() []int {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.job == 0 {
		return nil
	}
	var list struct {
		assigned, listed uint32
		ids              [4096]uintptr
	}
	// On an error the list holds as many as fitted, or none.
	_ = jobCall("QueryInformationJobObject", t.job, windows.JobObjectBasicProcessIdList, unsafe.Pointer(&list), unsafe.Sizeof(list))
	var pids []int
	for _, id := range list.ids[:list.listed] {
		pids = append(pids, int(id))
	}
	return pids
}

func (t *tree) members() (members []Member) {
	pids := t.pids()
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return nil
	}
	defer windows.CloseHandle(snapshot)
	var entry windows.ProcessEntry32
	entry.Size = uint32(unsafe.Sizeof(entry))
	for err = windows.Process32First(snapshot, &entry); err == nil; err = windows.Process32Next(snapshot, &entry) {
		name := strings.TrimSuffix(strings.ToLower(windows.UTF16ToString(entry.ExeFile[:])), ".exe")
		if pid := int(entry.ProcessID); slices.Contains(pids, pid) && name != "conhost" { // conhost is the hidden console.
			members = append(members, Member{Pid: pid, Parent: int(entry.ParentProcessID), Name: name})
		}
	}
	return members
}

// end kills at once: Windows has no way to ask a process without a window to end.
func (t *tree) end() {
	_ = windows.TerminateJobObject(t.job, 1) // Closing the job does the same.
	for limit := time.Now().Add(4 * watchdog.Grace); t.running() && time.Now().Before(limit); {
		time.Sleep(5 * time.Millisecond)
	}
	t.mu.Lock()
	_ = windows.CloseHandle(t.job)
	t.job = 0
	t.mu.Unlock()
	<-t.done
}

// detached keeps a watchdog from our console, and so from its Ctrl-C.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
}

func executable() (string, error) { return os.Executable() }
