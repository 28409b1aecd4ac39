/** A client's address without its port. */
export function hostOf({ address }: { readonly address: string }): string {
  return address.replace(/:\d+$/, '');
}
