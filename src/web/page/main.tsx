import { render } from 'preact';
import type { Timeline } from '../../protocol/timeline.js';
import './main.css';

const token = new URLSearchParams(location.hash.slice(1)).get('token');
const response = await fetch('api/checkpoints', { headers: { Authorization: `Bearer ${token}` } });
const { checkpoints } = (await response.json()) as Timeline;
render(
  <ol>
    {checkpoints.map(({ id, name, message }) => (
      <li key={id}>{message ?? name}</li>
    ))}
  </ol>,
  document.body,
);
