package shell

import "strings"

// globalOptions lists the programs that have subcommands, each with the options
// that may come before one and take a value.
var globalOptions = map[string]string{
	"git":       "-C -c --git-dir --work-tree --namespace --config-env --attr-source",
	"go":        "-C",
	"cargo":     "-C -Z --color --config",
	"npm":       "-w --workspace --prefix --registry --userconfig --loglevel",
	"pnpm":      "-C -F --dir --filter",
	"yarn":      "--cwd",
	"pip":       "--python --proxy --log",
	"docker":    "-H -c -l --host --context --config --log-level",
	"podman":    "-c --connection --url --root",
	"kubectl":   "-n -s --namespace --context --kubeconfig --cluster --user --server",
	"helm":      "-n --namespace --kube-context --kubeconfig",
	"gh":        "-R --repo",
	"aws":       "--profile --region --output --endpoint-url",
	"systemctl": "-H -M --host --machine",
	"terraform": "",
	"steward":   "--workspace --db --policy --model",
}

// usages describes programs by name, or by name and subcommand.
var usages = newUsages()

func newUsages() map[string]*usage {
	const (
		goRuns    = "-exec -toolexec -vettool -fixtool -overlay -modfile -gccgoflags"
		goOutputs = "-o -coverprofile -cpuprofile -memprofile -blockprofile -mutexprofile -trace -outputdir -testlogfile -pkgdir"
		goValued  = "-run -skip -bench -benchtime -count -timeout -tags -p -parallel -cpu -fuzz -fuzztime -coverpkg -covermode -ldflags -gcflags"
		gitRemote = "--upload-pack --receive-pack --exec"
	)
	table := map[string]*usage{
		"echo true false : pwd sleep seq whoami id uname basename dirname which type tr expr": {quiet: true},
		"cat tac nl stat readlink realpath md5sum sha1sum sha256sum sha512sum shasum cksum strings od hexdump " +
			"cmp comm rev zcat bzcat xzcat more fold fmt expand column paste join pr": {role: reads, quiet: true},
		"wc":        {role: reads, quiet: true, reads: "--files0-from", lists: "--files0-from"},
		"ls du":     {quiet: true, valued: "-I --ignore --exclude", reads: "--files0-from --exclude-from", more: lists},
		"tree":      {quiet: true, valued: "-L -I -P", writes: "-o", named: "-o -R", more: lists},
		"head tail": {role: reads, quiet: true, valued: "-n -c --lines --bytes"},
		"cut":       {role: reads, quiet: true, valued: "-d -f -c -b --delimiter --fields"},
		"diff":      {role: reads, quiet: true, valued: "-U -x -I --exclude --label", reads: "-X --exclude-from --from-file --to-file", more: diff},
		"file":      {role: reads, quiet: true, reads: "-f -m --files-from --magic-file", lists: "-f --files-from", named: "-C --compile"},
		"less":      {role: reads, quiet: true, writes: "-o -O --log-file", named: "-o -O --log-file --LOG-FILE"},
		"base64":    {role: reads, quiet: true, valued: "-w", writes: "-o --output", named: "-o --output"},
		"sort shuf": {
			role: reads, quiet: true, valued: "-k -t -S --key", reads: "--files0-from --random-source", lists: "--files0-from",
			writes: "-o --output", named: "-o --output --compress-program",
		},
		"uniq": {role: converts, quiet: true, valued: "-f -s -w"},
		"xxd":  {role: converts, quiet: true, valued: "-c -g -l -s"},
		"grep egrep fgrep rgrep zgrep": {
			role: reads, quiet: true, script: "-e -f --regexp --file", reads: "-f --file --exclude-from", more: grep,
			valued: "-e -A -B -C -m -d -D --regexp --include --exclude --exclude-dir --max-count --context " +
				"--after-context --before-context --directories --devices --label --binary-files --group-separator",
		},
		"rg": {
			role: reads, quiet: true, script: "-e -f --regexp --file --files", reads: "-f --file --ignore-file", named: "--pre --hostname-bin", more: ripgrep,
			valued: "-e -A -B -C -m -g -t -T -r -j -M --regexp --glob --iglob --type --type-not --replace --max-count --context " +
				"-d -E --after-context --before-context --color --colors --context-separator --encoding --engine --max-columns --max-depth --max-filesize " +
				"--path-separator --pre-glob --sort --sortr --threads --type-add --type-clear --field-context-separator --field-match-separator",
		},
		"ag ack":    {role: reads, quiet: true, script: "--match", valued: "-A -B -C -m -G --match --ignore --ignore-dir --depth", named: "--pager", more: silverSearcher},
		"fd fdfind": {role: reads, quiet: true, script: "--list-details", valued: "-e -t -d -E", named: "-x -X --exec --exec-batch"},
		"jq":        {role: reads, quiet: true, script: "-f --from-file", valued: "--arg --argjson --indent", reads: "-f --from-file"},
		"yq":        {role: reads, quiet: true, valued: "-o -p", named: "-i --inplace -s --split-exp", more: editsWith("-i --inplace")},
		"sed gsed": {
			role: reads, quiet: true, script: "-e -f --expression --file", valued: "-e --expression", reads: "-f --file",
			named: "-i -I --in-place -f --file", more: sed,
		},
		"awk gawk mawk nawk": {
			role: reads, quiet: true, script: "-f -e -E --file --source", valued: "-F -v -e --source", reads: "-f --file",
			named: "-f -e -E -i -l -o -p -d -W --file --source --exec --include --load --profile --pretty-print --dump-variables", more: awk,
		},
		"find": {
			quiet: true, whole: true, reads: "-files0-from", writes: "-fprint -fprint0 -fprintf -fls", more: find,
			valued: "-name -iname -path -ipath -regex -iregex -type -maxdepth -mindepth -mtime -mmin -size -newer -perm -user -printf",
			named:  "-delete -exec -execdir -ok -okdir -fprint -fprint0 -fprintf -fls",
		},
		"date":            {quiet: true, valued: "-d --date", reads: "-f --file -r --reference", named: "-s --set"},
		"man":             {quiet: true, named: "-P -H -C --pager --html --config-file"},
		"gofmt goimports": {role: reads, quiet: true, whole: true, valued: "-r -local", named: "-w -cpuprofile", more: editsWith("-w")},
		"printf":          {quiet: true, more: printf},
		"test [":          {quiet: true, more: test},
		"export declare typeset local readonly read unset mapfile readarray getopts": {more: setsVariables},
		"hash enable": {named: "-p -f"},
		"cd pushd":    {role: reads, quiet: true},

		"touch mkdir tee truncate unlink mkfifo sqlite3 vi vim nano ed patch gzip gunzip": {role: writes, valued: "-m -s"},
		"rm rmdir shred":    {role: removes},
		"chmod chown chgrp": {role: removes, script: "--reference", more: modeAsOption},
		"cp ln install":     {role: copies, valued: "-t --target-directory -S -m -o -g"},
		"mv":                {role: moves, valued: "-t --target-directory -S"},
		"rsync": {
			role: copies, valued: "-e --rsh --exclude --include", named: "-e --rsh --rsync-path",
			reads: "--files-from --exclude-from --include-from --password-file", lists: "--files-from",
		},
		"scp":       {role: copies, valued: "-P -i -o -S -F", named: "-o -S -F"},
		"dd":        {more: dd},
		"zip unzip": {role: reads, writes: "-d", named: "-T --unzip-command", more: zip},
		"tar": {
			role: reads, valued: "-f -C --file --directory --exclude", reads: "-T -X --files-from --exclude-from", lists: "-T --files-from", more: tar,
			named: "-I -F --use-compress-program --to-command --checkpoint-action --info-script --new-volume-script --rsh-command --rmt-command",
		},
		"make": {valued: "-C -j", reads: "-f --file --makefile", named: "-E --eval"},
		"curl": {
			role: fetches, reads: "-T --upload-file -K --config --cacert --cert --key", more: curl,
			writes: "-o --output -D --dump-header -c --cookie-jar --trace --trace-ascii --stderr --output-dir",
			valued: "-X -H -d -F -u -A -e -b -m -w -r --request --header --data --data-raw --data-binary --data-urlencode --json --form " +
				"--user --user-agent --referer --cookie --max-time --connect-timeout --write-out --retry --retry-delay --max-redirs --proto --range",
			named: "-o -O -K -D -c --output --remote-name-all --config --dump-header --cookie-jar --trace-ascii --stderr --libcurl",
		},
		"wget": {
			role: fetches, valued: "-T -t -U --header --timeout --tries --user-agent --post-data", reads: "-i --input-file --post-file --body-file",
			writes: "-O -o -a -P --output-document --output-file --directory-prefix", named: "-e --execute --use-askpass --config",
		},

		"go":               {whole: true, valued: goValued, writes: goOutputs, named: goRuns, more: goFlags},
		"go test":          {whole: true, valued: goValued, writes: goOutputs, named: goRuns + " -c " + goOutputs, more: goFlags},
		"go env":           {quiet: true, whole: true, named: "-w -u"},
		"npm pnpm yarn":    {named: "--script-shell --node-options"},
		"cargo":            {named: "--config"},
		"git":              {},
		"git status":       {quiet: true, more: func(*invocation) {}}, // Its options are read, since -v shows files.
		"git rebase":       {named: "-x --exec"},
		"git archive":      {writes: "-o --output", named: "-o --output --exec", more: gitSweep},
		"git add":          {role: reads, reads: "--pathspec-from-file"},
		"git rm":           {role: removes},
		"git mv":           {role: moves},
		"git commit":       {valued: "-m --message", reads: "-F --file"},
		"git clone":        {valued: "-b --branch --depth", named: "-u -c --config --template " + gitRemote, more: gitRemotes},
		"git grep":         {role: reads, quiet: true, script: "-e -f", valued: "-e -A -B -C -m", reads: "-f", named: "-O --open-files-in-pager", more: gitSweep},
		"git difftool":     {named: "-x --extcmd"},
		"git format-patch": {writes: "-o --output-directory --output"},
	}
	byName := map[string]*usage{}
	for names, u := range table {
		if program, sub, _ := strings.Cut(names, " "); sub != "" && (program == "git" || program == "go") {
			byName[names] = u
			continue
		}
		for name := range strings.FieldsSeq(names) {
			byName[name] = u
		}
	}
	for sub := range strings.FieldsSeq("diff log show blame shortlog whatchanged reflog stash rev-list cat-file diff-tree diff-index diff-files range-diff") {
		byName["git "+sub] = &usage{
			role: reads, quiet: sub != "stash" && sub != "reflog", writes: "--output", reads: "--contents", named: "--output --ext-diff",
			valued: "-n -S -G -L --grep --author --committer --since --until --after --before --max-count --skip --date", more: gitDiff,
		}
	}
	for sub := range strings.FieldsSeq("fetch pull push ls-remote") {
		byName["git "+sub] = &usage{named: gitRemote, more: gitRemotes}
	}
	return byName
}
