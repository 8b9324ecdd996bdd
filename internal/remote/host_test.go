package remote

import (
	"reflect"
	"strings"
	"testing"
)

func TestHostsAsRentalSitesPrintThem(t *testing.T) {
	for typed, want := range map[string]Host{
		" t4 ":                           {Destination: "t4"},
		"ssh":                            {Destination: "ssh"},
		"big=me@vm":                      {Name: "big", Destination: "me@vm"},
		"ssh -p 2222 root@vm -L 80:a:80": {Destination: "root@vm", Port: 2222},
		"ssh root@vm -p22 -i ~/.ssh/id":  {Destination: "root@vm", Port: 22, KeyFiles: []string{"~/.ssh/id"}},
		"a=ssh -l me -i 'k=$(id) 1' vm":  {Name: "a", Destination: "me@vm", KeyFiles: []string{"k=$(id) 1"}},
		`a='ssh -lme ssh://vm:22'`:       {Name: "a", Destination: "ssh://me@vm:22"},
		"ssh\t-l me  me@vm":              {Destination: "me@vm"},
	} {
		got, err := ParseHost(typed)
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q is %#v (%v), want %#v", typed, got, err, want)
		}
		if again, err := ParseHost("ssh " + got.String()); err != nil || again.String() != got.String() {
			t.Errorf("%q reads back as %q (%v)", got, again, err)
		}
	}
}

func TestWhatElseAnSSHCommandHoldsIsRefusedByName(t *testing.T) {
	for typed, want := range map[string]string{
		"ssh -o ProxyCommand=x vm": "option -o", "ssh -oProxyCommand=x vm": "option -o", "ssh vm -J jump": "option -J",
		"ssh -Ap 22 vm": "option -A", "ssh --port 22 vm": "option --port", "ssh - vm": "option -", "ssh -é vm": "option -é",
		"ssh vm reboot": `"reboot" follows`, "ssh vm; id": `"id" follows`, "ssh $(id)": "not an ssh destination",
		"ssh -l 'a;b' vm": "not an ssh destination", "ssh -i -oX vm": "-i needs a value", "ssh vm -p": "-p needs a value",
		"ssh -p 0 vm": "not a port", "ssh -p 65536 vm": "not a port", "ssh -p 1 -p 2 vm": "two ports",
		"ssh -l a b@vm": "second user", "ssh -l a -l b vm": "second user", "ssh -p 22": "no destination",
		"ssh -i 'key vm": "nterminated", "a=": "not an ssh destination", "-oProxyCommand=x": "not an ssh destination", "'": "not an ssh destination",
	} {
		if _, err := ParseHost(typed); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", typed, err, want)
		}
	}
}
