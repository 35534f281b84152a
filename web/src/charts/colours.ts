// Mid-tones, which show on light and on dark.
const palette = [
  "#3b82f6",
  "#f97316",
  "#16a34a",
  "#db2777",
  "#8b5cf6",
  "#0891b2",
  "#ca8a04",
  "#dc2626",
  "#14b8a6",
  "#84a312",
  "#a8714a",
  "#7c8aa5",
];

export const colourAt = (place: number) => palette[place % palette.length] ?? "";

/** Gives each key a colour, and lets it keep that while others come and go. */
export class Colours {
  private places = new Map<string, number>();

  assign(keys: string[]) {
    this.places = new Map([...this.places].filter(([key]) => keys.includes(key)));
    for (const key of keys.filter((one) => !this.places.has(one))) {
      const taken = new Set(this.places.values());
      this.places.set(
        key,
        keys.findIndex((_, place) => !taken.has(place)),
      );
    }
  }

  of(key: string): string | undefined {
    const place = this.places.get(key);
    return place === undefined ? undefined : colourAt(place);
  }
}
