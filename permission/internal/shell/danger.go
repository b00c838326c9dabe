package shell

import (
	"slices"
	"strings"
)

const (
	destroys   = "it can destroy data"
	privileged = "it changes privileges"
	system     = "it changes the running system"
)

// danger says why an invocation is high risk, or returns "". An argument that is
// not known counts as the worst that it could be.
func (v *invocation) danger() string {
	switch v.name {
	case "sudo", "su", "doas", "pkexec", "chroot", "chown", "chgrp", "setcap", "setfacl", "chattr", "passwd", "visudo",
		"useradd", "userdel", "usermod", "groupadd", "adduser", "nsenter":
		return privileged
	case "shred", "wipefs", "fdisk", "sfdisk", "parted", "mkswap", "blkdiscard", "diskutil", "dropdb", "truncate":
		return destroys
	case "shutdown", "reboot", "halt", "poweroff", "mount", "umount", "iptables", "nft", "ufw", "modprobe", "insmod",
		"launchctl", "killall", "pkill":
		return system
	case "kill":
		return when(v.unsure || len(v.args) > 1 && v.args[len(v.args)-1].Text == "-1", system)
	case "crontab":
		return when(!v.has("-l") || v.unsure, system)
	case "systemctl":
		return when(!listed("status show cat is-active is-enabled is-failed list-units list-timers list-unit-files", v.sub), system)
	case "rm":
		return when(v.may("-r -R --recursive") || v.anyOperand(func(o *Word) bool { return !o.Literal() }), destroys)
	case "dd":
		return when(slices.ContainsFunc(v.c.Files, func(f File) bool { return f.Write }), destroys)
	case "find":
		return when(v.has("-delete") && (!v.has("-name -iname -path -regex") || v.has("-o -or -not") || v.anyOperand(leavesDir)), destroys)
	case "rsync":
		return when(v.may("--delete-after --delete-before --delete-during --delete-excluded --remove-source-files"), destroys)
	case "chmod":
		return when(v.may("-R --recursive --reference") || len(v.operands) > 0 && opensUp(v.operands[0].Text), privileged)
	case "curl":
		return when(v.has("--unix-socket --abstract-unix-socket --resolve --connect-to -x --proxy -K --config"), "it connects elsewhere than its URL says")
	case "git":
		return v.gitDanger()
	case "docker", "podman":
		if v.has("--privileged") {
			return privileged
		}
		return when(v.anyOperand(func(o *Word) bool { return o.Text == "prune" || v.sub == "volume" && o.Text == "rm" }), destroys)
	case "kubectl", "helm", "terraform":
		return when(listed("delete uninstall destroy drain", v.sub) || slices.Contains(v.args, Word{Text: "-destroy"}), destroys)
	case "steward":
		return when(listed("approval permission task schedule routine serve", v.sub), "it can change what Steward permits or runs")
	}
	return when(strings.HasPrefix(v.name, "mkfs"), destroys)
}

func (v *invocation) gitDanger() string {
	switch v.sub {
	case "push":
		forces := func(o *Word) bool { return strings.HasPrefix(o.Text, "+") || strings.HasPrefix(o.Text, ":") }
		return when(v.may("-f -d --force-with-lease --force-if-includes --delete --mirror --prune") || v.anyOperand(forces), destroys)
	case "reset":
		return when(v.may("--hard"), destroys)
	case "clean":
		return when(!v.has("-n --dry-run") || v.unsure || v.has("-e --exclude --no-dry-run"), destroys)
	case "checkout", "switch":
		discards := slices.Contains(v.args, Word{Text: "--"}) || slices.Contains(v.args, Word{Text: "."})
		return when(discards || v.may("-f --force --discard-changes"), destroys)
	case "restore":
		return when(!v.has("-S --staged") || v.may("-W --worktree"), destroys)
	case "branch":
		return when(v.may("-D -M") || v.has("-d --delete") && v.has("-f --force"), destroys)
	case "stash", "reflog":
		return when(len(v.args) > 0 && listed("drop clear expire delete", v.args[0].Text), destroys)
	case "filter-branch", "filter-repo", "prune":
		return destroys
	case "config":
		reads := v.has("-l --list --get-all --get-regexp") || len(v.operands) == 1 && len(v.options) == 0 ||
			len(v.operands) > 0 && listed("get list", v.operands[0].Text)
		identity := len(v.operands) > 0 && listed("user.name user.email", v.operands[0].Text)
		return when(v.unsure || !reads && !identity, "git's configuration can name programs to run")
	}
	return ""
}

func when(condition bool, reason string) string {
	if condition {
		return reason
	}
	return ""
}

// may reports whether one of the options is given, or could be.
func (v *invocation) may(options string) bool { return v.unsure || v.has(options) }

func (v *invocation) anyOperand(test func(*Word) bool) bool {
	return slices.ContainsFunc(v.operands, func(o operand) bool { return test(&o.Word) })
}

func leavesDir(w *Word) bool {
	return w.Unknown || w.Home || strings.HasPrefix(w.Text, "/") || strings.Contains(w.Text, "..")
}

// opensUp reports whether a mode sets an id bit or lets everybody write.
func opensUp(mode string) bool {
	if isDescriptor(mode) {
		mode = strings.TrimLeft(mode, "0")
		return len(mode) > 3 || mode != "" && strings.ContainsAny(mode[len(mode)-1:], "2367")
	}
	for clause := range strings.SplitSeq(mode, ",") {
		if i := strings.IndexAny(clause, "+="); i >= 0 {
			if strings.Contains(clause[i:], "s") || strings.ContainsAny(clause[:i], "oa") && strings.Contains(clause[i:], "w") {
				return true
			}
		}
	}
	return false
}
