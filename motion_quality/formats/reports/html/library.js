// The table of clips and its plots. Names only ever become text nodes.

const PAGE_ROWS = 50, STRIP = [520, 32], BAR_HEIGHTS = [0.15, 0.55, 1], SEVERITIES = ["Note", "Warning", "Error"];
const NOTE_COLOR = "#edd173";
const byId = (id) => document.getElementById(id);
const { checks, clips, excerpts } = JSON.parse(byId("data").textContent);
const labelOf = (check) => checks[check]?.[0] ?? check;
const colorOf = (check) => `rgb(${checks[check]?.[1] ?? [150, 150, 150]})`;
const percent = (share) => `${(100 * share).toFixed(share && share < 0.1 ? 1 : 0)} %`;

clips.forEach((clip, at) => {
  clip.at = at;
  clip.findings = (clip.findings ?? []).map(([check, severity, start, end, bone, message, confidence, leader], at) => (
    { check, severity, start, end, bone, message, confidence, leader, at, excerpt: excerpts[`${clip.at}/${at}`] }));
  [, clip.warnings, clip.errors] = SEVERITIES.map((_, at) => clip.findings.filter((each) => each.severity === at).length);
  clip.words = [clip.path, clip.armature, clip.action, ...new Set(clip.findings.map((each) => each.bone))].join("\n").toLowerCase();
});
// Sorting is stable, so among clips that lose the same time, those with more errors and warnings come first.
clips.sort((a, b) => b.errors - a.errors || b.warnings - a.warnings);

const groups = [...new Set(clips.map((clip) => clip.group).filter(Boolean))].sort((a, b) => a - b);
const COLUMNS = [
  ["Clip", "path"], ...(groups.length ? [["Group", "group"]] : []), ["Length", "seconds"],
  ["Errors", "errors"], ["Warnings", "warnings"], ["Lost to defects", "lost"], ["Flagged", "flagged"], ["Defects"],
];
const view = { key: "lost", sign: -1, first: 0 };

function strip(clip) {
  const [width, height] = STRIP, canvas = element("canvas", { width, height }), pen = canvas.getContext("2d");
  const [first, last] = clip.frames, perFrame = width / (last - first + 1);
  for (const each of [...clip.findings].sort((a, b) => b.end - b.start - (a.end - a.start))) {
    if (!each.severity && each.end - each.start >= last - first) continue;
    const tall = height * BAR_HEIGHTS[each.severity];
    pen.fillStyle = colorOf(each.check);
    pen.fillRect((each.start - first) * perFrame, (height - tall) / 2, Math.max((each.end - each.start + 1) * perFrame, 3), tall);
  }
  pen.fillStyle = NOTE_COLOR;
  for (const [start, end] of clip.review) pen.fillRect((start - first) * perFrame, 0, Math.max((end - start + 1) * perFrame, 3), height / 5);
  return canvas;
}

function detail(clip) {
  const stage = element("div"), playable = [];
  const sorted = [...clip.findings].sort((a, b) => !a.excerpt - !b.excerpt || b.severity - a.severity);
  const symptoms = new Map(sorted.map((each) => [each.at, []]));
  for (const each of sorted) symptoms.get(each.leader)?.push(each);
  const leaders = sorted.filter((each) => each.leader === null).sort((a, b) => symptoms.get(b.at).length - symptoms.get(a.at).length);
  const rows = leaders.flatMap((each) => [each, ...symptoms.get(each.at)]).map((each) => {
    const swatch = element("i", { className: "swatch", style: `background: ${colorOf(each.check)}` });
    const frames = each.start === each.end ? each.start : `${each.start} to ${each.end}`;
    const cells = [[each.excerpt ? "\u25B6" : ""], [swatch, labelOf(each.check)], [SEVERITIES[each.severity]], [each.bone], [frames], [each.message], [`${percent(each.confidence)} sure`]];
    const row = element("tr", { className: each.leader === null ? "" : "symptom" }, ...cells.map((cell) => element("td", {}, ...cell)));
    if (each.excerpt) {
      playable.push(row);
      row.classList.add("playable");
      row.onclick = () => {
        playable.forEach((other) => other.classList.toggle("playing", other === row));
        stage.replaceChildren(player(each.excerpt, clip.fps, [each.start, each.end], colorOf(each.check)));
      };
    }
    return row;
  });
  playable[0]?.onclick();
  const review = clip.review.map(([, , words]) => element("p", {}, element("b", {}, "Review note: "), words));
  const notes = clip.notes.map((note) => element("p", { className: "soft" }, note));
  const content = element("div", { className: "detail" }, element("div", {}, ...review, element("table", {}, ...rows), ...notes), stage);
  return element("tr", {}, element("td", { colSpan: COLUMNS.length }, content));
}

function rowOf(clip) {
  const names = [...new Set([clip.armature, clip.action])].filter((each) => each && !clip.path.includes(each));
  const [, folder, file] = clip.path.match(/^(?:(.*)[/\\])?(.*)$/s);
  const place = [folder, names.join(" > ")].filter(Boolean).join(", ");
  const name = element("td", {}, file, element("div", { className: "soft" }, place));
  const row = element("tr", { className: "clip", tabIndex: 0 }, name);
  if (!clip.frames) {
    row.append(element("td", { colSpan: COLUMNS.length - 1, className: "soft" }, clip.why || "No animation"));
    return row;
  }
  const flagged = clip.error ? element("span", { className: "failed" }, clip.error) : percent(clip.flagged);
  const cells = [...(groups.length ? [clip.group] : []), `${clip.seconds.toFixed(1)} s`, clip.errors, clip.warnings, `${clip.lost.toFixed(1)} s`, flagged, strip(clip)];
  row.append(...cells.map((cell) => element("td", {}, cell)));
  let opened;
  row.onclick = () => (opened?.isConnected ? opened.remove() : row.after((opened = detail(clip))));
  row.onkeydown = (event) => { if (event.key === "Enter") row.onclick(); };
  return row;
}

function show(first = 0) {
  const [words, check, severity, group] = ["search", "check", "severity", "group"].map((id) => byId(id).value);
  const isWanted = (each) => (!check || each.check === check) && each.severity >= Number(severity || 0);
  const listed = clips.filter((clip) => clip.words.includes(words.toLowerCase()) && (!group || clip.group === Number(group))
    && ((!check && (!severity || clip.error)) || clip.findings.some(isWanted)));
  const value = (clip) => clip[view.key] ?? -1;
  listed.sort((a, b) => view.sign * ((value(a) > value(b)) - (value(a) < value(b))));
  const shown = listed.slice((view.first = first), first + PAGE_ROWS);
  byId("clips").tBodies[0].replaceChildren(...shown.map(rowOf));
  byId("count").textContent = `${shown.length ? first + 1 : 0} to ${first + shown.length} of ${listed.length}`;
  byId("previous").disabled = !first;
  byId("next").disabled = first + PAGE_ROWS >= listed.length;
  byId("clips").tHead.rows[0].replaceChildren(...COLUMNS.map(heading));
}

function heading([title, key]) {
  const onclick = () => {
    Object.assign(view, { key, sign: key === view.key ? -view.sign : ["path", "group"].includes(key) ? 1 : -1 });
    show();
  };
  const ariaSort = key === view.key ? (view.sign > 0 ? "ascending" : "descending") : null;
  return element("th", { ariaSort }, key ? element("button", { onclick }, title) : title);
}

function bars(rows) {
  const most = Math.max(1, ...rows.map((row) => row.count));
  return rows.map(({ title, count, color, onclick }) => element("div", { className: "bar", onclick }, element("span", {}, title),
    element("i", { style: `width: ${(100 * count) / most}%; ${color ? `background: ${color}` : ""}` }), element("span", {}, count)));
}

const present = Object.keys(checks).filter((check) => clips.some((clip) => clip.findings.some((each) => each.check === check)));
byId("check").append(new Option("Any check", ""), ...present.map((check) => new Option(labelOf(check), check)));
byId("severity").append(new Option("All clips", ""), new Option("With warnings or errors", 1), new Option("With errors", 2));
byId("group").append(new Option("Any group", ""), ...groups.map((group) => new Option(`Group ${group}`, group)));
byId("group").hidden = !groups.length;
for (const id of ["search", "check", "severity", "group"]) byId(id).oninput = () => show();
byId("previous").onclick = () => show(view.first - PAGE_ROWS);
byId("next").onclick = () => show(view.first + PAGE_ROWS);

byId("by-check").append(...bars(present.map((check) => ({
  title: labelOf(check),
  color: colorOf(check),
  count: clips.filter((clip) => clip.findings.some((each) => each.check === check && each.severity)).length,
  onclick: () => { byId("check").value = check; byId("severity").value = 1; show(); byId("search").scrollIntoView(); },
})).filter((row) => row.count).sort((a, b) => b.count - a.count)));
byId("by-share").append(...bars([0, 0.02, 0.05, 0.1, 0.25, 0.5, 1].map((most, at, edges) => ({
  title: most ? `Up to ${Math.round(100 * most)} %` : "None",
  count: clips.filter((clip) => clip.flagged <= most && clip.flagged > (edges[at - 1] ?? -1)).length,
}))));
show();
