package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"github.com/stackjob/stackjob/e2e/ledger"
)

// crash returns only if it could not.
func crash(how ledger.Crash) error {
	var err error
	switch how {
	case ledger.ProviderPanics:
		panic("the ledger provider was told to panic")
	case ledger.ProviderExits:
	case ledger.KillCLI:
		err = killCLI()
	case ledger.KillPod:
		err = killPod()
	default:
		err = errors.New("there is no such way to crash")
	}
	if err == nil {
		os.Exit(1)
	}
	return fmt.Errorf("refusing to %s: %w", how, err)
}

func killCLI() error {
	parent := os.Getppid()
	if name := processName(parent); name != "pulumi" {
		return fmt.Errorf("the provider's parent is %q, not the CLI", name)
	}
	return syscall.Kill(parent, syscall.SIGKILL)
}

func killPod() error {
	if err := inSharedPod(os.Getenv("KUBERNETES_SERVICE_HOST"), processName(1)); err != nil {
		return err
	}
	return syscall.Kill(-1, syscall.SIGKILL)
}

// inSharedPod guards the kill of all processes. Anywhere else it would either hit a
// whole machine or spare the container's first process, which is the one that matters.
func inSharedPod(serviceHost, firstProcess string) error {
	if serviceHost == "" {
		return errors.New("this is not a pod")
	}
	if firstProcess != "pause" {
		return fmt.Errorf("PID 1 is %q: the pod needs shareProcessNamespace", firstProcess)
	}
	return nil
}

// processName is empty if it cannot be told.
func processName(pid int) string {
	name, err := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid))
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(name))
}
