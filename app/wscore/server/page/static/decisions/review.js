// What a person finally decided. It is recorded beside the model's decision, which never changes.

import { post } from "../core/api.js";
import { capital, time } from "../core/format.js";
import { html, useState } from "../core/html.js";
import { useMay } from "../core/session.js";
import { Radios } from "../parts/choices.js";
import { Text } from "../parts/fields.js";
import { Form, useForm } from "../parts/form.js";
import { Card, Fold, Hint } from "../parts/layout.js";

const OUTCOMES = [
  ["approve", "Approve"],
  ["decline", "Decline"],
];

function ReviewForm({ decision, replace, onSent }) {
  const form = useForm({}, async ({ outcome, reason, reviewer }, options) => {
    const body = {
      outcome,
      reason: reason.trim(),
      reviewer: reviewer?.trim() || undefined,
      row: decision.row,
      replace,
    };
    // Also after a failure: a colleague may have been first, or the answer may have been lost.
    await post(`decisions/${decision.id}/review`, body, options).finally(() => onSent(body));
  });
  return html`
    <${Form} form=${form} label="Final decision" submit="Record the decision">
      <${Radios} name="outcome" label="Your decision" choices=${OUTCOMES} />
      <${Text} name="reason" label="Why" required />
      <${Text} name="reviewer" label="Your name" placeholder="Optional" />
    <//>`;
}

export function Review({ decision, outcome, onReviewed }) {
  const mayReview = useMay("review");
  const review = decision.reviews.at(-1);
  const [sent, setSent] = useState(null);
  if (!review && !mayReview) return null;

  function onSent(body) {
    setSent(body);
    onReviewed();
  }
  const wasBeaten =
    review &&
    sent &&
    !sent.replace &&
    (review.outcome !== sent.outcome || review.reason !== sent.reason);
  const form = html`
    <${ReviewForm} key=${review?.reviewed_at} decision=${decision} replace=${Boolean(review)}
      onSent=${onSent} />`;
  return html`
    <${Card} title="Final decision">
      ${wasBeaten && html`
        <p class="notice" role="alert">
          Someone else settled this first. Your decision was not recorded.
        </p>`}
      ${review && html`
        <div class="verdict ${review.outcome}" role="status">
          <strong>${capital(review.outcome)}</strong> <small>${review.reason}</small>
        </div>
        <${Hint}>${[review.reviewer, time(review.reviewed_at)].filter(Boolean).join(" · ")}<//>`}
      ${mayReview && (!review && outcome === "refer" ? form : html`
        <${Fold} key=${review?.reviewed_at} title=${review ? "Change it" : "Overrule the model"}>
          ${form}
        <//>`)}
    <//>`;
}
