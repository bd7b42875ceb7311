// The answer to one application.

import { bar, fill, hint, make, notes, number, percent, table, tiles } from "./view.js";

const OUTCOMES = { approve: "Approve", refer: "Refer", decline: "Decline" };
const MOST_PAIRS = 45;

export function showDecision(panel, answer) {
  const { credit } = answer;
  const label = answer.class ?? "Undecided";
  const posteriors = Object.entries(answer.posteriors).sort((a, b) => b[1] - a[1]);
  const pairs =
    answer.w.length > MOST_PAIRS
      ? answer.w.filter(({ i, j }) => [i, j].includes(posteriors[0][0]))
      : answer.w;
  fill(
    panel,
    make(
      "h2",
      { className: `verdict ${credit?.outcome ?? ""}` },
      make("small", {}, credit ? "Outcome" : "Class"),
      " ",
      credit ? OUTCOMES[credit.outcome] : label,
    ),
    credit &&
      tiles(
        ["Probability of default", percent(credit.probability_of_default)],
        ["Points", credit.points.toFixed(0)],
        ["Class", label],
      ),
    notes([credit?.note?.message, ...answer.warnings].filter(Boolean)),
    credit?.reasons.length > 0 &&
      table(
        ["Reasons", "Points"],
        credit.reasons.map(({ text, points }) => [text, points.toFixed(1)]),
      ),
    table(
      ["Class", "Posterior"],
      posteriors.map(([name, share]) => [name, bar(share)]),
    ),
    table(
      ["Pair: W above 0 favours the first", "W"],
      pairs.map(({ i, j, value }) => [`${i} against ${j}`, number(value)]),
    ),
    hint("Recorded as decision ", make("code", {}, answer.decision_id)),
  );
  panel.scrollIntoView({ block: "nearest" });
}
