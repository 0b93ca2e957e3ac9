// Lays boxes out in columns, left to right. An edge that skips a column gets a slot of its own
// there, so no edge passes behind a box.

const columnGap = 40;
const rowGap = 12;

// Each box stands right of its operands, and each source just left of its first user.
function assignColumns(slots) {
  for (const slot of slots) {
    slot.column = Math.max(-1, ...slot.box.operands.map((i) => slots[i].column)) + 1;
  }
  slots.forEach((slot, i) => {
    const users = slots.filter((user) => user.box.operands.includes(i));
    if (slot.box.operands.length > 0 || users.length === 0) return;
    slot.column = Math.min(...users.map((user) => user.column)) - 1;
  });
}

// Returns links between neighbouring columns, and adds the slots that long edges pass through.
function routeEdges(slots) {
  const links = [];
  for (const to of [...slots]) {
    to.box.operands.forEach((operand, k, operands) => {
      let from = slots[operand];
      while (from.column + 1 < to.column) {
        if (!from.lane) {
          from.lane = { column: from.column + 1, width: 0, height: 0 };
          slots.push(from.lane);
          links.push({ from, to: from.lane, port: 0 });
        }
        from = from.lane;
      }
      // Operands enter in order, from the top.
      links.push({ from, to, port: ((k + 1) / (operands.length + 1) - 0.5) * to.height });
    });
  }
  return links;
}

// Moves a column's slots as near to the heights that they wish for as they can be without overlap.
function settle(column, wishOf) {
  for (const slot of column) slot.wish = wishOf(slot) ?? slot.y;
  column.sort((a, b) => a.wish - b.wish);
  let bottom = -Infinity;
  for (const slot of column) {
    slot.y = Math.max(slot.wish, bottom + rowGap + slot.height / 2);
    bottom = slot.y + slot.height / 2;
  }
  const drift = mean(column.map((slot) => slot.y - slot.wish));
  for (const slot of column) slot.y -= drift;
}

const mean = (values) =>
  values.length > 0 ? values.reduce((sum, value) => sum + value) / values.length : undefined;

// A slot's x is its left side, and its y is its middle.
function layOut(boxes, sizeOf) {
  const slots = boxes.map((box) => ({ box, ...sizeOf(box) }));
  assignColumns(slots);
  const links = routeEdges(slots);
  const columns = [];
  for (const slot of slots) (columns[slot.column] ??= []).push(Object.assign(slot, { y: 0 }));

  const byOperands = (slot) => mean(links.filter((l) => l.to === slot).map((l) => l.from.y));
  const byUsers = (slot) => mean(links.filter((l) => l.from === slot).map((l) => l.to.y + l.port));
  for (let sweep = 0; sweep < 3; ++sweep) {
    columns.forEach((column) => settle(column, byOperands));
    [...columns].reverse().forEach((column) => settle(column, byUsers));
  }

  const top = Math.min(...slots.map((slot) => slot.y - slot.height / 2));
  let x = 0;
  for (const column of columns) {
    const width = Math.max(...column.map((slot) => slot.width));
    for (const slot of column) Object.assign(slot, { x, width, y: slot.y - top });
    x += width + columnGap;
  }
  const height = Math.max(...slots.map((slot) => slot.y + slot.height / 2));
  return { slots, links, width: x - columnGap, height };
}
