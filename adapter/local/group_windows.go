package local

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
)

// group is a command and what it starts: a job, which also ends if the host dies.
type group struct{ job windows.Handle }

func startGroup(j job) (*group, error) {
	cmd := j.cmd
	// Windows hands a batch file to cmd.exe, which would run its arguments as commands.
	ext := strings.ToLower(filepath.Ext(cmd.Path))
	if (ext == ".bat" || ext == ".cmd") && strings.ContainsAny(strings.Join(cmd.Args, ""), "\"%&|<>^!()\r\n") {
		return nil, errors.New("a batch file cannot safely take arguments with shell characters")
	}
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	g := &group{job}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		err = g.adopt(cmd)
	}
	if err != nil {
		g.close()
		return nil, err
	}
	return g, nil
}

// adopt puts a started command in the job, or else ends it.
func (g *group) adopt(cmd *exec.Cmd) (err error) {
	handleErr := cmd.Process.WithHandle(func(handle uintptr) {
		process := windows.Handle(handle)
		err = windows.AssignProcessToJobObject(g.job, process)
		if state, _ := windows.WaitForSingleObject(process, 0); state == windows.WAIT_OBJECT_0 {
			err = nil // It has finished already.
		}
	})
	if err = errors.Join(err, handleErr); err != nil {
		_, _ = cmd.Process.Kill(), cmd.Wait()
	}
	return err
}

func (g *group) interrupt() { g.kill() }

func (g *group) kill() { _ = windows.TerminateJobObject(g.job, 1) } // Closing the job ends it in any case.

func (g *group) close() { _ = windows.CloseHandle(g.job) }

func signalName(*os.ProcessState) *string { return nil }

func signalCalled(int) string { return "" }
