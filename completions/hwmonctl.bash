# Completion for hwmonctl. Verbs and options come from --help, and metric names from the daemon.
# shellcheck shell=bash

_hwmonctl_metrics() {
	timeout 1 "$@" describe --csv </dev/null | sed -nE '1d; s/^([a-z0-9_]+),.*/\1/p'
}

# Prints the word that stands for an option's value in the help, such as TIME, if the option takes one.
_hwmonctl_placeholder() {
	local pattern=$'\n'"  (-[a-zA-Z-]+, )*$2(, -[a-zA-Z-]+)* ([A-Z[][^ ]*)"

	[[ $2 =~ ^-[a-zA-Z-]+$ && $1 =~ $pattern ]] && echo "${BASH_REMATCH[3]}"
}

# Fails where a file's name belongs.
_hwmonctl_candidates() {
	local program=$1 word=$2 verb='' origin=() option help i

	for ((i = 1; i < COMP_CWORD; i++)); do
		option=${COMP_WORDS[i]}
		case $option in
		--socket | --replay | --at)
			[[ ${COMP_WORDS[i + 1]} == = ]] && ((i++))
			((i++))
			[[ $option == --at ]] || origin+=("$option" "${COMP_WORDS[i]/#\~\//$HOME/}")
			;;
		--) return 1 ;;
		[a-z]*) verb=${verb:-$option} ;;
		esac
	done
	help=$("$program" ${verb:+"$verb"} --help)
	option=${COMP_WORDS[COMP_CWORD - 1]}
	[[ $option == = ]] && option=${COMP_WORDS[COMP_CWORD - 2]}

	case $(_hwmonctl_placeholder "$help" "$option"),$word,$verb in
	FILE,* | PATH,* | DIR,*) return 1 ;;
	TIME,*) echo now today yesterday ;;
	PATTERNS,*) _hwmonctl_metrics "$program" "${origin[@]}" ;;
	PID,*) cd /proc && echo [0-9]* ;;
	KEY,* | VIEW,* | LIST,*)
		sed -zE 's/,\n +/, /g' <<<"$help" | sed -nE "s/^  (.*, )?${option}[, ].*  (default: )?//p" |
			sed -E 's/,| or / /g'
		;;
	[!,]*) ;;
	,-*) grep -E '^  -' <<<"$help" | grep -oE -- '--[a-z][a-z-]*' ;;
	*, | *,help) "$program" --help | sed -nE '/^Verbs:/,/^$/s/^  ([a-z-]+).*/\1/p' ;;
	*,call) echo hello status describe topology snapshot history tasks workloads waits incidents pause resume events oa_select ;;
	*) [[ ${help%%$'\n'*} == *PATTERN* ]] && _hwmonctl_metrics "$program" "${origin[@]}" ;;
	esac
}

_hwmonctl() {
	local word=${2##*,} candidates

	if candidates=$(_hwmonctl_candidates "${1/#\~\//$HOME/}" "$word" 2>/dev/null); then
		mapfile -t COMPREPLY < <(compgen -P "${2%"$word"}" -W "$candidates" -- "$word")
	else
		compopt -o default
	fi
}

complete -F _hwmonctl hwmonctl
