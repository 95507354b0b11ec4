/** Three significant digits, or all the digits before the point. */
export function figure(value: number): string {
  if (Number.isNaN(value)) return '-';
  return value.toLocaleString(
    'en-US',
    value >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 },
  );
}

export function withUnit(value: number, unit: string): string {
  if (Number.isNaN(value)) return '-';
  return unit === '×' ? `${figure(value)}×` : `${figure(value)} ${unit}`;
}
