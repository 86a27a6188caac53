#!/bin/sh
# Exit 0 proves $COROLLARY_PROPERTY of $COROLLARY_FILE, and exit 1 refutes it.
while read -r name width height || [ -n "$name" ]; do
  case $COROLLARY_PROPERTY in
    well-formed) { [ "$width" -gt 0 ] && [ "$height" -gt 0 ]; } 2>/dev/null ;;
    square) [ "$width" = "$height" ] ;;
    *) exit 2 ;;
  esac || { echo "$name is $width by $height"; exit 1; }
done <"$COROLLARY_FILE"
