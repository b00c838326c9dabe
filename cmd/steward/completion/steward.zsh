#compdef steward

_steward() {
	local -a found
	found=(${(f)"$(${~words[1]} __complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
	if ((${#found})); then
		found=("${(@)found/$'\t'/:}")
		_describe steward found
	else
		compset -P '-*='
		_files
	fi
}

if [[ ${funcstack[1]} == _steward ]]; then
	_steward "$@" # Loaded from fpath.
else
	((${+functions[compdef]})) || { autoload -U compinit && compinit; }
	compdef _steward steward
fi
