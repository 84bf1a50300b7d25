// Draws a result over its picture.

const LONGEST_SIDE = 1400;

export const colorOf = (id) => `hsl(${(id * 137.5 + 210) % 360} 80% 42%)`;

/** COCO's text form: five bits a letter, and from the fourth run on a difference from two before. */
export function runsOf({ counts }) {
  const runs = [];
  let [value, weight] = [0, 1];
  for (const letter of counts) {
    const bits = letter.charCodeAt(0) - 48;
    value += (bits & 31) * weight;
    weight *= 32;
    if (bits & 32) continue;
    if (bits & 16) value -= weight;
    runs.push(runs.length > 2 ? value + runs.at(-2) : value);
    [value, weight] = [0, 1];
  }
  return runs;
}

function fillMask(context, mask, color) {
  const [height] = mask.size;
  let position = 0;
  context.beginPath();
  runsOf(mask).forEach((run, index) => {
    const end = position + run;
    while (index % 2 && position < end) {
      const length = Math.min(end - position, height - (position % height));
      context.rect(Math.floor(position / height), position % height, 1, length);
      position += length;
    }
    position = end;
  });
  context.fillStyle = color;
  context.globalAlpha = 0.5;
  context.fill();
  context.globalAlpha = 1;
}

function outline(context, corners, color) {
  context.beginPath();
  for (const [x, y] of corners) context.lineTo(x, y);
  context.closePath();
  context.strokeStyle = color;
  context.stroke();
}

function caption(context, text, [x, y], color, unit) {
  const [width, height] = [context.measureText(text).width + 6 * unit, 18 * unit];
  const top = Math.max(y - height, 0);
  context.fillStyle = color;
  context.fillRect(x, top, width, height);
  context.fillStyle = "white";
  context.fillText(text, x + 3 * unit, top + 14 * unit);
}

function drawObject(context, { id, label, box: [x1, y1, x2, y2], mask, polygon, keypoints = [] }, unit) {
  const color = colorOf(id);
  if (mask) fillMask(context, mask, color);
  outline(context, polygon ?? [[x1, y1], [x2, y1], [x2, y2], [x1, y2]], color);
  context.fillStyle = color;
  for (const [x, y, score] of keypoints) {
    if (score >= 0.5) context.fillRect(x - 3 * unit, y - 3 * unit, 6 * unit, 6 * unit);
  }
  caption(context, label, [x1, y1], color, unit);
}

/** Resolves to whether there was anything to draw. */
export async function draw(canvas, picture, result) {
  const { width, height } = result.width ? result : picture ?? {};
  canvas.hidden = !width;
  if (!width) return false;
  const scale = Math.min(LONGEST_SIDE / Math.max(width, height), 4);
  [canvas.width, canvas.height] = [width, height].map((side) => Math.ceil(side * scale));
  const context = canvas.getContext("2d");
  context.scale(scale, scale);
  context.fillStyle = "white";
  context.fillRect(0, 0, width, height);
  if (picture) context.drawImage(picture, 0, 0, width, height);
  if (result.map) {
    const map = new Image();
    map.src = `data:image/png;base64,${result.map.png}`;
    await map.decode();
    context.drawImage(map, 0, 0, width, height);
  }
  // The size of one of the screen's pixels in those of the picture.
  const unit = width / canvas.getBoundingClientRect().width;
  context.lineWidth = 2 * unit;
  context.font = `${13 * unit}px system-ui, sans-serif`;
  for (const { id, mask } of result.segments ?? []) fillMask(context, mask, colorOf(id));
  for (const object of (result.objects ?? []).toReversed()) drawObject(context, object, unit);
  for (const { polygon } of result.lines ?? []) outline(context, polygon, colorOf(0));
  if (result.classes?.length) caption(context, result.classes[0].label, [0, 0], colorOf(0), unit);
  return true;
}
