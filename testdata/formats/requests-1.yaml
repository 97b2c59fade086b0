version: 1
requests:
  - name: rain in Oslo
    target: team1/weather
    send:
      text: Will it rain in Oslo?
    expect:
      contains: Oslo
      data: {city: Oslo}
      clean: true

  # Kovrex's agents take data.
  - name: a rating
    target: team2/credit-check
    dialect: 0.1
    headers:
      Authorization: Bearer ${TOKEN}
    send:
      skill: rate_company
      data: {company: Tagus Freight, country: PT, amount: 9007199254740993}
      metadata: {ticket: "007"}
    expect:
      within: 5s
      data: {registryId: 9007199254740993}

  - name: a trip
    target: team1/trip-planner
    send: {text: Plan a weekend in Porto}
    expect: {state: input-required}

  - name: its date
    replyTo: a trip
    send: {text: Friday}
    expect:
      matches: ^Porto, leaving Friday
