# shellcheck shell=sh
# Arguments: the tactic's options.
command -v z3 >/dev/null || { echo "z3 is not installed"; exit 127; }
without_bom() { LC_ALL=C sed "1s/^$(printf '\357\273\277')//" <"$1" && echo; }
{
  without_bom "$COROLLARY_FILE" || exit 2
  if [ -n "$COROLLARY_SPEC" ]; then
    # A negated goal that the file has proved and not popped is a contradiction, from which anything follows.
    if grep -q check-sat <"$COROLLARY_FILE"; then echo '(check-sat)'; fi
    echo '(echo "the ad hoc property")' && without_bom "$COROLLARY_SPEC" || exit 2
  fi
} >"$COROLLARY_SCRATCH/goal.smt2"
[ -z "$COROLLARY_SPEC" ] || echo "with an ad hoc property"
exec z3 -smt2 "$@" "$COROLLARY_SCRATCH/goal.smt2"
