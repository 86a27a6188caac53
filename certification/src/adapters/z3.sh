# shellcheck shell=sh
# Arguments: the tactic's options.
command -v z3 >/dev/null || { echo "z3 is not installed"; exit 127; }
{
  cat <"$COROLLARY_FILE" || exit 2
  [ -z "$COROLLARY_SPEC" ] || { printf '\n(echo "the ad hoc property")\n' && cat <"$COROLLARY_SPEC"; } || exit 2
} >"$COROLLARY_SCRATCH/goal.smt2"
[ -z "$COROLLARY_SPEC" ] || echo "with an ad hoc property"
exec z3 -smt2 "$@" "$COROLLARY_SCRATCH/goal.smt2"
