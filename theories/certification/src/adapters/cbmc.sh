# shellcheck shell=sh
# Arguments: the tactic's options.
command -v cbmc >/dev/null || { echo "cbmc is not installed"; exit 127; }
for file in "$COROLLARY_FILE" "$COROLLARY_SPEC"; do
  case $file in '') ;; -*) set -- "$@" "./$file" ;; *) set -- "$@" "$file" ;; esac
done
# An assertion in a function that nothing calls would count as proved.
exec cbmc --unwinding-assertions --drop-unused-functions "$@"
