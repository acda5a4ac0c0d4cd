// Every case of a sweep as one cell of a table, so that none hides another.

const MOST_GRID_COLUMNS = 24;
const MOST_GRID_CELLS = 10000;

// The keys that run across: as many as fit, the longest first, but never all.
function keysAcross(cases, keys) {
  const lengthOf = (key) => valuesOf(cases, key).length;
  const sorted = descending(keys, lengthOf);
  const across = [];
  let width = 1;
  for (const key of sorted) {
    if (width * lengthOf(key) > MOST_GRID_COLUMNS || across.length === keys.length - 1) continue;
    across.push(key);
    width *= lengthOf(key);
  }
  return across.length > 0 ? keys.filter((key) => across.includes(key)) : sorted.slice(-1);
}

function gridCell(each, keys, scale, middle) {
  const title = `${settingsText(each, keys)}: ${each.lacks ?? scale.text(each.rate)}`;
  if (each.lacks) return fill(el(hasFailed(each) ? 'td.failed' : 'td'), {title}, [hasFailed(each) ? '\u00d7' : MISSING]);
  const style = `background: ${scale.colour(each.rate)}${each.rate > middle ? '; color: #fff' : ''}`;
  return fill(el('td'), {title, style}, [digits(each.rate)]);
}

function sweepGrid(cases, keys) {
  if (cases.length > MOST_GRID_CELLS) return note('There are too many cases to give each a cell.');
  const across = keysAcross(cases, keys);
  const down = keys.filter((key) => !across.includes(key));
  const grouped = (some, by) => [...groupBy(some, (each) => JSON.stringify(by.map((key) => each.values[key]))).values()];
  const rows = grouped(cases, down);

  // The scale spans at least a fifth of the top, or differences that do not matter would look large.
  const ranked = rankedCases(cases);
  const top = ranked[0].rate;
  const bottom = Math.min(ranked[ranked.length - 1].rate, 0.8 * top);
  const {unit, text} = rankingOf(cases);
  const scale = colourScale(BLUES, top, text, bottom);

  const heading = (text, colspan, name = 'th') => fill(el(name), {colspan}, [shortened(text, 32)]);
  const head = across.map((key, level) => el(
      'tr', heading(key, down.length, 'th.key'),
      grouped(rows[0], across.slice(0, level + 1)).map((some) => heading(some[0].values[key], some.length))));
  const names = el('tr', down.map((key) => el('th.key', key)), heading('', rows[0].length));
  const body = rows.map((some) => el(
      'tr', down.map((key) => el('th.number', shortened(some[0].values[key], 32))),
      some.map((each) => gridCell(each, keys, scale, bottom + 0.45 * (top - bottom)))));
  const caption = [unit, cases.some(hasFailed) && '\u00d7 failed or was refused', rows.length > 22 && `${whole(rows.length)} rows, which scroll`];
  return figure('Every case', caption.filter(Boolean).join('; '),
                tall(el('div.scroll', el('table.grid', el('thead', head, names), el('tbody', body)))), scale.legend());
}
