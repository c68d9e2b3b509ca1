#compdef hwmonctl
# Verbs and options come from --help, and metric names from the daemon.

_hwmonctl_metrics() {
	local -a metrics expl

	metrics=(${(f)"$(timeout 1 $program $origin describe --csv </dev/null 2>/dev/null)"})
	metrics=(${${metrics[2,-1]}%%,*})
	_wanted metrics expl metric compadd "$@" -a metrics
}

_hwmonctl_verbs() {
	local -a verbs

	verbs=(${(f)"$($program --help | sed -nE '/^Verbs:/,/^$/s/^  ([a-z-]+) +/\1:/p')"})
	_describe -t verbs verb verbs
}

# Adds to `specs` each option of a line such as "  -s, --sort KEY    cpu, wait or name".
_hwmonctl_read_option() {
	[[ $1 =~ '^  (-[a-zA-Z-]+(, -[a-zA-Z-]+)*)( ([A-Z[][^ ]*))? *(.*)' ]] || return
	local names=$match[1] placeholder=$match[4] text=$match[5] action=' ' name

	case $placeholder in
	FILE | PATH) action=_files ;;
	DIR) action='_files -/' ;;
	TIME) action='(now today yesterday)' ;;
	PATTERNS) action='_sequence _hwmonctl_metrics' ;;
	PID) action=_pids ;;
	KEY | VIEW) action="(${${text//,/}/ or / })" ;;
	LIST) action="_sequence compadd - ${${text#default: }//,/ }" ;;
	esac
	for name in ${(s:, :)names}; do
		[[ -n $placeholder && $name == --* ]] && name+='='
		specs+=("${name}[${text//(#m)[][:\\]/\\$MATCH}]${placeholder:+:${placeholder//:/\\:}:$action}")
	done
}

local program=${(Q)words[1]/#\~\//$HOME/} verb value line MATCH MBEGIN MEND i
local -a origin specs help match mbegin mend

for ((i = 2; i < CURRENT; i++)); do
	case $words[i] in
	--socket | --replay)
		value=${(Q)words[i + 1]/#\~\//$HOME/}
		origin+=($words[i++] $value)
		;;
	--socket=* | --replay=*) origin+=(${(Q)words[i]}) ;;
	--at) ((i++)) ;;
	--)
		words=("${(@)words[i + 1, -1]}")
		((CURRENT -= i))
		_normal
		return
		;;
	[a-z]*) : ${verb:=$words[i]} ;;
	esac
done

help=(${(f)"$($program $verb --help 2>/dev/null | sed -zE 's/,\n +/, /g')"})
for line in $help; do
	_hwmonctl_read_option $line
done
specs+=('1:verb:_hwmonctl_verbs')
case $verb,$help[1] in
help,*) specs+=('2:verb:_hwmonctl_verbs') ;;
call,*) specs+=('2:method:(hello status describe topology snapshot history tasks workloads waits incidents pause resume events oa_select)') ;;
*PATTERN*) specs+=('*:metric:_hwmonctl_metrics') ;;
*FILE*) specs+=('2:file:_files') ;;
esac
_arguments -s $specs
