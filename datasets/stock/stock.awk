# The stock service of "Adaptive Testing, Oracle Generation, and Test Case Ranking for Web Services", Table 1.
# It reads market.csv, and answers the request in the variable REQUEST as JSON:
#
#   price SYMBOL      the price, if the name is not empty and the stock is available
#   check SYMBOL...   the messages that the check every 20 minutes sends to these stocks' owners: if the price has risen
#                     by 5% or more, if it has fallen by 10% or more, and if the advancing or the declining volume has
#                     grown by 100% or more since the same period of yesterday

function quote(symbol) {
    if (symbol == "") return "{\"error\": \"no name\"}"
    if (!(symbol in cents)) return "{\"error\": \"unknown\"}"
    if (halted[symbol]) return "{\"error\": \"unavailable\"}"
    return sprintf("{\"symbol\": \"%s\", \"price\": %.2f}", symbol, cents[symbol] / 100)
}

function tell(symbol, news,    owner, count, i) {
    count = split(owners[symbol], owner, " ")
    for (i = 1; i <= count; i++)
        messages = messages (messages == "" ? "" : ", ") sprintf("{\"to\": \"%s\", \"about\": \"%s %s\"}", owner[i], symbol, news)
}

function has_doubled(today, yesterday) {
    return today > 0 && today >= 2 * yesterday
}

function check(symbol,    change) {
    if (!(symbol in cents) || halted[symbol]) return
    change = 100 * (cents[symbol] - earlier[symbol]) / earlier[symbol]
    if (change >= 5) tell(symbol, "rose")
    if (change <= -10) tell(symbol, "fell")
    if (has_doubled(up[symbol], up_before[symbol]) || has_doubled(down[symbol], down_before[symbol])) tell(symbol, "is busy")
}

BEGIN { FS = "," }

NR > 1 {
    cents[$1] = $2; earlier[$1] = $3; halted[$1] = ($4 == "yes"); owners[$1] = $9
    up[$1] = $5; up_before[$1] = $6; down[$1] = $7; down_before[$1] = $8
}

END {
    words = split(ENVIRON["REQUEST"], word, " ")
    if (word[1] == "price") { print quote(word[2]); exit }
    if (word[1] != "check") exit 2
    for (at = 2; at <= words; at++) check(word[at])
    print "[" messages "]"
}
