# shellcheck shell=bash
# How long the HTML page takes to open in Chromium.

nodes=$(scaled "${PAGE_NODES:-500}")
heading "page: $nodes nodes with 30 hours of history, from a stand-in" \
    "Each round starts Chromium with a new profile. Each figure is the median of $ROUNDS rounds."

now=$(($(date +%s) / 300 * 300))
start_fleet page "$nodes" "$now"
"$SLICEWARD" report -o html --at "$(date -u -d "@$now" +%FT%TZ)" --kubeconfig "$CLUSTER/page.kubeconfig" \
    --config "$CLUSTER/page.yaml" --prometheus-url "$(stand_in_url page)" >"$CLUSTER/page.html"
record page-mb "$(calculate "$(wc -c <"$CLUSTER/page.html") / 1e6")"
echo "  $(head -n 1 "$CLUSTER/page-stand-in.log"): the page lists $(grep -c '<tbody class=' "$CLUSTER/page.html") workloads."

# Reading offsetHeight makes the browser lay the page out.
cat >>"$CLUSTER/page.html" <<'HTML'
<script>
const laidOut = () => (document.body.offsetHeight, performance.now() / 1000);
const opened = laidOut();
document.querySelector("#workloads thead button").click();
document.documentElement.textContent = `seconds ${opened} ${laidOut() - opened} `;
</script>
HTML

for round in $(rounds); do
    read -r _ opened sorted _ < <(browse "$CLUSTER/browser-$round" --window-size=1280,800 \
        --dump-dom "file://$CLUSTER/page.html" 2>"$CLUSTER/browser.log" | grep -o 'seconds .*')
    record open-seconds "$opened"
    record sort-seconds "$sorted"
done
figure "the file's size" page-mb MB
figure "from navigation until the page is laid out" open-seconds s "< 2"
figure "sorting the workloads" sort-seconds s
