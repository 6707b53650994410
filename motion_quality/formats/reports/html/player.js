"use strict";
// A stick figure that loops around one finding. Dragging turns it.

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function player(excerpt, fps, [start, end], color) {
  const SIZE = 640, TILT = 0.25, TILE_MM = 500, TILES = 4;
  const bytes = new DataView(Uint8Array.from(atob(excerpt.points), (each) => each.charCodeAt(0)).buffer);
  const { frames, parents, marked } = excerpt;
  const point = (row, at) => [0, 1, 2].map((axis) => bytes.getInt16(2 * (3 * (row * parents.length + at) + axis), true));
  const reach = Math.max(900, ...frames.flatMap((_, row) => parents.map((_, at) => Math.hypot(...point(row, at).slice(0, 2)))));
  const heights = frames.flatMap((_, row) => parents.map((_, at) => point(row, at)[2]));
  const low = Math.min(0, ...heights), high = Math.max(...heights);
  const scale = SIZE / Math.max(2.1 * reach, 1.35 * (high - low));
  const canvas = element("canvas", { width: SIZE, height: SIZE });
  const slider = element("input", { type: "range", max: frames.length - 1, ariaLabel: "Frame" });
  const speed = element("select", { ariaLabel: "Speed" }, new Option("Play", 1), new Option("Slow", 0.25), new Option("Pause", 0));
  const pen = canvas.getContext("2d");
  let turn = 0.9, frame = excerpt.frame_worst, last;

  function stroke(points, style, width) {
    Object.assign(pen, { strokeStyle: style, lineWidth: width, lineCap: "round", lineJoin: "round" });
    pen.beginPath();
    for (const [x, y, z] of points) {
      const across = x * Math.cos(turn) - y * Math.sin(turn), away = x * Math.sin(turn) + y * Math.cos(turn);
      pen.lineTo(SIZE / 2 + scale * across, SIZE / 2 - scale * (z - (low + high) / 2 + TILT * away));
    }
    pen.stroke();
  }

  function draw() {
    const row = Math.max(frames.findLastIndex((each) => each <= frame), 0), edge = TILES * TILE_MM;
    slider.value = row;
    pen.clearRect(0, 0, SIZE, SIZE);
    for (let at = -edge; at <= edge; at += TILE_MM) {
      stroke([[at, -edge, 0], [at, edge, 0]], "#3a414b", 1.5);
      stroke([[-edge, at, 0], [edge, at, 0]], "#3a414b", 1.5);
    }
    if (marked.length) stroke(frames.map((_, own) => point(own, marked.at(-1))), color, 1.5);
    const isFaulty = frames[row] >= start && frames[row] <= end;
    parents.forEach((parent, at) => {
      if (parent >= 0) stroke([point(row, parent), point(row, at)], isFaulty && marked.includes(at) ? color : "#d8dde3", 6);
    });
    Object.assign(pen, { font: "24px system-ui", fillStyle: "#98a2ad" });
    pen.fillText(`Frame ${frames[row]}`, 16, 36);
  }

  function tick(now) {
    if (!canvas.isConnected) return;
    frame += ((now - (last ?? now)) / 1000) * fps * speed.value;
    if (frame > frames.at(-1)) frame = frames[0];
    last = now;
    draw();
    requestAnimationFrame(tick);
  }

  slider.oninput = () => { speed.value = 0; frame = frames[slider.value]; };
  canvas.onpointermove = (event) => { if (event.buttons) turn += event.movementX / 100; };
  draw();
  requestAnimationFrame(tick);
  return element("div", { className: "player" }, canvas, element("div", { className: "tools" }, speed, slider));
}
