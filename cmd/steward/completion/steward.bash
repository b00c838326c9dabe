_steward() {
	# Bash's own words are also cut at = and :, so the line is split afresh.
	local line=${COMP_LINE:0:COMP_POINT} words word
	# shellcheck disable=SC2162 # A backslash should join words here.
	read -a words <<<"$line"
	[[ $line == *[^\\][[:space:]] ]] && words+=("")
	COMPREPLY=()
	while IFS=$'\t' read -r word _; do
		COMPREPLY+=("${word#*=}")
	done < <("$1" __complete "${words[@]:1}" 2>/dev/null)
}
complete -o default -F _steward steward
