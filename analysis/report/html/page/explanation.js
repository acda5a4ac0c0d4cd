// Why a run took as long as it did.

function boundText({name, time_us, slowest_us, share}) {
  return el('p', el('strong', `It reaches ${percent(share)} of its physical bound. `),
            `The slowest rank or flow took ${timeText(slowest_us)}. No tuning can beat ${timeText(time_us)}, which is set by ${name}.`);
}

function differenceFigure(differences) {
  return differences.length > 0 && figure('Faults, and what is unlike its peers', 'the likeliest cause first', table(differences, {
    'What': (each) => each.message,
    'Seen to slow it': (each) => each.blamed ? 'yes' : 'no',
  }));
}

function pathFigure({parts, time_us, extrapolated}, ofStep) {
  const bars = descending(parts, (part) => part.share).map((part) => ({label: sentence(part.name), value: part.share}));
  const caption = `the critical path of ${timeText(time_us)}${ofStep ? ' of exposed communication' : ''}${extrapolated ? ', from the part that was simulated' : ''}`;
  return bars.length > 0 && figure('Where the time went', caption, barChart(bars, linearAxis('', percent)));
}

function resourceFigure(all) {
  const resources = all.filter((each) => each.utilisation >= 0.01);
  return resources.length > 0 && figure('The busiest resources', 'one of each kind', table(resources, {
    'Resource': (each) => each.name + ({pcie_out: ', sending', pcie_in: ', receiving'}[each.kind] ?? ''),
    '>Capacity (GB/s)': (each) => digits(each.rate_GBps),
    '>Busy': (each) => percent(each.utilisation),
  }));
}

function congestionCard({message, flows}) {
  return el('div.finding.warning', el('p', prose(message)), flows.length > 0 && folded('The flows held up most', table(flows, {
    'Job': (flow) => String(flow.job),
    'Flow': (flow) => `${flow.from} \u2192 ${flow.to}`,
    'Crosses that link': (flow) => flow.bystander ? 'no' : 'yes',
    '>Held up': (flow) => percent(flow.blocked_share),
  })));
}

function explanationSection({limit, explanation}, ofStep) {
  if (!limit) return null;
  const {bound, critical_path: path, resources, differences, congestion, not_validated: caveats} = explanation;
  return section(
      'What limits it', el('p.lead', prose(limit)), differenceFigure(differences),
      bound && boundText(bound), congestion?.map(congestionCard),
      columns(path && pathFigure(path, ofStep), resourceFigure(resources)),
      caveats.length > 0 &&
          note(el('strong', 'Not validated against hardware: '), `${caveats.map(({message}) => message).join('; ')}.`));
}
