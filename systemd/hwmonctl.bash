# Completion for hwmonctl. Verbs and options come from --help, and metric names from the daemon.
# shellcheck shell=bash

_hwmonctl_candidates() {
	local program=$1 word=$2 previous=$3 verb='' origin=() i

	for ((i = 1; i < COMP_CWORD; i++)); do
		case ${COMP_WORDS[i]} in
		--socket | --replay | --at)
			origin+=("${COMP_WORDS[i]}")
			[[ ${COMP_WORDS[i + 1]} == = ]] && ((i++))
			origin+=("${COMP_WORDS[++i]}")
			;;
		--) return ;;
		-*) ;;
		*) verb=${verb:-${COMP_WORDS[i]}} ;;
		esac
	done

	case $previous,$word,$verb in
	--socket,* | --replay,* | --at,* | =,*) ;;
	*,-*,*) "$program" ${verb:+"$verb"} --help | grep -oE -- '--[a-z][a-z-]*' ;;
	*,) "$program" --help | sed -nE '/^Verbs:/,/^$/s/^  ([a-z-]+).*/\1/p' ;;
	*,call) echo hello status describe topology snapshot history tasks pause resume events oa_select ;;
	*,snapshot | *,watch | *,history | *,describe)
		timeout 1 "$program" "${origin[@]}" describe --json |
			grep -oE '"[a-z0-9_]+": ?\{ ?"unit"' | cut -d '"' -f 2
		;;
	esac
}

_hwmonctl() {
	mapfile -t COMPREPLY < <(compgen -W "$(_hwmonctl_candidates "${1/#\~\//$HOME/}" "$2" "$3" 2>/dev/null)" -- "$2")
}

# Without candidates, bash offers file names.
complete -o default -F _hwmonctl hwmonctl
