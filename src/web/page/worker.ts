import { compare, type Question } from './files/compare.js';

onmessage = ({ data }: MessageEvent<Question>): void => postMessage(compare(data));
