package main

import "testing"

func TestOnlyASharedPodMayBeKilled(t *testing.T) {
	for _, c := range []struct {
		place, serviceHost, firstProcess string
		allowed                          bool
	}{
		{"a pod that shares its processes", "10.96.0.1", "pause", true},
		{"an ordinary pod", "10.96.0.1", "stackjob", false},
		{"a pod with the host's processes", "10.96.0.1", "systemd", false},
		{"a laptop", "", "systemd", false},
		{"a machine without /proc", "10.96.0.1", "", false},
		{"something else that runs pause", "", "pause", false},
	} {
		if err := inSharedPod(c.serviceHost, c.firstProcess); (err == nil) != c.allowed {
			t.Errorf("%s: got %v, want allowed=%t", c.place, err, c.allowed)
		}
	}
}
