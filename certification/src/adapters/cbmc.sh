# shellcheck shell=sh
# Arguments: the tactic's options.
command -v cbmc >/dev/null || { echo "cbmc is not installed"; exit 127; }
for file in "$COROLLARY_FILE" "$COROLLARY_SPEC"; do
  case $file in '') ;; -*) set -- "$@" "./$file" ;; *) set -- "$@" "$file" ;; esac
done
exec cbmc --unwinding-assertions "$@"
